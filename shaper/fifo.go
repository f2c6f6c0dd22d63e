package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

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
	frames  frames
	shield  shield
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
	shielded := f.shield.covers(&f.line)
	switch {
	case f.overflow == DropNewest || shielded:
		p = KeepSegments(f.pool, p, f.capacity.admits(f.line.waiting, p), f.drop, Overflowed)
	case f.overflow == DropFrame:
		p, _ = f.frames.of(p.Tag).fit(&f.line, f.capacity, f.line.waiting, f.pool, p, f.drop)
	}
	if p == nil {
		f.noteEmpty()
		return
	}
	f.line.push(p)
	for !shielded && f.capacity.overfull(f.line.waiting) {
		f.drop(f.line.pop(f.pool, f.capacity.excess(f.line.waiting, f.line.packets.Head())), Overflowed)
	}
}

// PushIdle is Push for an empty bucket whose leak is due: the first piece of p
// is about to leave, and so takes no room.
func (f *FIFO) PushIdle(now time.Duration, p *packet.Packet, piece Size) {
	if f.overflow == DropFrame {
		if p, _ = f.frames.of(p.Tag).fit(&f.line, f.capacity, Load{}, f.pool, p, f.drop); p == nil {
			return
		}
	}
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
	f.noteEmpty()
	return p
}

// Withdraw moves the packets that may belong to a stream to another queue, in
// order, and returns about how many packets it had to look at.
func (f *FIFO) Withdraw(now time.Duration, _ *packet.Flow, stream packet.Tag, to *packet.Queue) (work int) {
	work = int(f.line.waiting.Packets)
	f.Sift(now, belongingTo(stream), to)
	return work
}

// Sift moves the packets that are wanted to another queue, in order.
func (f *FIFO) Sift(_ time.Duration, wanted func(*packet.Packet) bool, to *packet.Queue) {
	if f.leaving != nil && wanted(f.leaving) {
		to.Push(f.leaving)
		f.leaving = nil
	}
	f.line.remove(wanted, to.Push)
	f.noteEmpty()
}

// Adopt is Push for a packet that has waited elsewhere. It is kept whether or
// not it fits, and Shield must follow.
func (f *FIFO) Adopt(now time.Duration, _ *packet.Flow, p *packet.Packet) {
	f.since = min(f.since, now)
	f.line.push(p)
}

// Shield keeps all that waits now from being dropped. Until it has left, a
// bucket that is full gives up what arrives.
func (f *FIFO) Shield(now time.Duration) { f.shield = newShield(now, f.line.waiting) }

// Resize changes what the bucket holds, and what it gives up.
func (f *FIFO) Resize(capacity Size, overflow Overflow) { f.capacity, f.overflow = capacity, overflow }

func (f *FIFO) noteEmpty() {
	if f.leaving == nil && f.line.packets.Empty() {
		f.since = Never
	}
}
