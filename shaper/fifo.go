package shaper

import "github.com/weir-shaper/weir/packet"

// FIFO holds the packets that wait in a leaky bucket, first in, first out. A
// super-packet counts as its segments, and overflows segment by segment. There
// is always room for one packet.
type FIFO struct {
	pool     *packet.Pool
	capacity Size
	overflow Overflow

	leaving *packet.Packet // ahead of the queue, and taking no room in it
	queue   packet.Queue
	waiting Load
}

// NewFIFO returns an empty bucket, which releases what it drops to the pool.
func NewFIFO(pool *packet.Pool, capacity Size, overflow Overflow) *FIFO {
	return &FIFO{pool: pool, capacity: capacity, overflow: overflow}
}

// Empty reports whether there is no packet to pop.
func (f *FIFO) Empty() bool { return f.leaving == nil && f.queue.Empty() }

// Push takes ownership of p, and returns what had to be dropped.
func (f *FIFO) Push(p *packet.Packet) (dropped Load) {
	load := LoadOf(p)
	if f.overflow == DropNewest && !f.capacity.Holds(f.waiting.Plus(load)) {
		return f.pushWhatFits(p)
	}
	f.queue.Push(p)
	f.waiting = f.waiting.Plus(load)
	for !f.capacity.Holds(f.waiting) && f.waiting.Packets > 1 {
		excess := min(f.capacity.excess(f.waiting, f.queue.Head()), int(f.waiting.Packets-1))
		oldest := f.pop(excess)
		dropped = dropped.Plus(LoadOf(oldest))
		f.pool.Release(oldest)
	}
	return dropped
}

// PushIdle is Push for an empty bucket whose leak is due: the first piece of p
// is about to leave, and so takes no room.
func (f *FIFO) PushIdle(p *packet.Packet, piece Size) (dropped Load) {
	if n := piece.segments(p); n < p.Segments() {
		f.leaving = f.pool.Cut(p, n)
		return f.Push(p)
	}
	f.leaving = p
	return Load{}
}

func (f *FIFO) pushWhatFits(p *packet.Packet) (dropped Load) {
	n := f.capacity.room(f.waiting, p)
	if f.queue.Empty() {
		n = max(n, 1)
	}
	kept := p
	if n < p.Segments() {
		kept = nil
		if n > 0 {
			kept = f.pool.Cut(p, n)
		}
		dropped = LoadOf(p)
		f.pool.Release(p)
	}
	if kept != nil {
		f.queue.Push(kept)
		f.waiting = f.waiting.Plus(LoadOf(kept))
	}
	return dropped
}

// Pop returns the oldest packet of a bucket that is not empty, cut down to the
// piece's size or to one segment. The caller owns it.
func (f *FIFO) Pop(piece Size) *packet.Packet {
	if p := f.leaving; p != nil {
		f.leaving = nil
		return p
	}
	return f.pop(piece.segments(f.queue.Head()))
}

func (f *FIFO) pop(segments int) *packet.Packet {
	p := f.queue.PopSegments(f.pool, segments)
	f.waiting = f.waiting.Minus(LoadOf(p))
	return p
}
