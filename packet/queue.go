package packet

import "iter"

// Queue is a first-in, first-out list, linked through the packets themselves.
// It owns the packets that it holds. The zero value is empty.
type Queue struct {
	// last is the newest packet, and links round to the oldest.
	last *Packet
}

// Empty reports whether the queue holds no packet.
func (q *Queue) Empty() bool { return q.last == nil }

// Head returns the oldest packet of a queue that is not empty.
func (q *Queue) Head() *Packet { return q.last.next }

// All yields the packets from the oldest to the newest.
func (q *Queue) All() iter.Seq[*Packet] {
	return func(yield func(*Packet) bool) {
		for p := q.last; p != nil && yield(p.next) && p.next != q.last; {
			p = p.next
		}
	}
}

// Push appends p.
func (q *Queue) Push(p *Packet) {
	if q.last == nil {
		p.next = p
	} else {
		p.next, q.last.next = q.last.next, p
	}
	q.last = p
}

// Pop removes and returns the oldest packet of a queue that is not empty.
func (q *Queue) Pop() *Packet {
	p := q.last.next
	if p == q.last {
		q.last = nil
	} else {
		q.last.next = p.next
	}
	return p
}

// PopSegments is Pop for at most n segments: it cuts them off a longer
// super-packet, whose rest stays at the head.
func (q *Queue) PopSegments(pool *Pool, n int) *Packet {
	if head := q.Head(); n < head.Segments() {
		return pool.Cut(head, n)
	}
	return q.Pop()
}
