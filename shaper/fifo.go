package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// line is packets in order, and their sum.
type line struct {
	packets packet.Queue
	waiting Load
}

func (l *line) push(p *packet.Packet) {
	l.packets.Push(p)
	l.waiting = l.waiting.Plus(LoadOf(p))
}

func (l *line) pop(pool *packet.Pool, segments int) *packet.Packet {
	p := l.packets.PopSegments(pool, segments)
	l.waiting = l.waiting.Minus(LoadOf(p))
	return p
}

// FIFO holds the packets that wait in a leaky bucket, first in, first out. A
// super-packet counts as its segments, and overflows segment by segment. There
// is always room for one packet.
type FIFO struct {
	pool     *packet.Pool
	drop     Drop
	capacity Size
	overflow Overflow

	line    line
	leaving *packet.Packet // ahead of the line, and taking no room in it
	since   time.Duration
}

// NewFIFO returns an empty bucket, which cuts super-packets through the pool.
func NewFIFO(pool *packet.Pool, capacity Size, overflow Overflow, drop Drop) *FIFO {
	return &FIFO{pool: pool, drop: drop, capacity: capacity, overflow: overflow, since: Never}
}

// Ready returns since when there has been a packet to pop, or [Never].
func (f *FIFO) Ready() time.Duration { return f.since }

// Push takes ownership of a packet that arrives now. It does not look at the flow.
func (f *FIFO) Push(now time.Duration, _ *packet.Flow, p *packet.Packet) {
	f.since = min(f.since, now)
	if f.overflow == DropNewest {
		if p = KeepSegments(f.pool, p, f.capacity.admits(f.line.waiting, p), f.drop, Overflowed); p == nil {
			return
		}
	}
	f.line.push(p)
	for f.capacity.overfull(f.line.waiting) {
		f.drop(f.line.pop(f.pool, f.capacity.excess(f.line.waiting, f.line.packets.Head())), Overflowed)
	}
}

// PushIdle is Push for an empty bucket whose leak is due: the first piece of p
// is about to leave, and so takes no room.
func (f *FIFO) PushIdle(now time.Duration, p *packet.Packet, piece Size) {
	f.since, f.leaving = now, p
	if n := piece.segments(p); n < p.Segments() {
		f.leaving = f.pool.Cut(p, n)
		f.Push(now, nil, p)
	}
}

// Pop returns the oldest packet of a bucket that is ready, cut down to the
// piece's size or to one segment. The caller owns it.
func (f *FIFO) Pop(_ time.Duration, piece Size) (p *packet.Packet) {
	if p, f.leaving = f.leaving, nil; p == nil {
		p = f.line.pop(f.pool, piece.segments(f.line.packets.Head()))
	}
	if f.line.packets.Empty() {
		f.since = Never
	}
	return p
}
