package shaper

import "cmp"

// turn is a member of a round robin.
type turn[T any] struct {
	previous, next *turn[T] // nil while it is not waiting
	deficit        int32    // bytes that it may still send
	leftIn         uint32   // the round in which it last stopped waiting
	of             T
}

// ring is a circular list, known by its first member.
type ring[T any] struct{ first *turn[T] }

func (r *ring[T]) append(t *turn[T]) {
	if r.first == nil {
		r.first, t.previous, t.next = t, t, t
		return
	}
	t.previous, t.next = r.first.previous, r.first
	t.previous.next, t.next.previous = t, t
}

// forget is the ring's part of unlinking a member, whichever ring that is in.
func (r *ring[T]) forget(t *turn[T]) {
	if r.first == t {
		if r.first = t.next; r.first == t {
			r.first = nil
		}
	}
}

// roundRobin is deficit round robin (Shreedhar and Varghese) in which sparse
// members go first (RFC 8290). Rather than keep an empty member in the list for
// a round, it notes the round in which the member left.
type roundRobin[T any] struct {
	sparse, bulk ring[T]
	round        uint32
	members      int32
	turnsLeft    int32 // of this round
}

// saved returns the credit of a member that is not waiting: what it left with,
// and a quantum for each round since.
func (r *roundRobin[T]) saved(t *turn[T], fresh bool, quantum int32) int32 {
	const enoughRounds = 8
	if fresh || r.members == 0 {
		return enoughRounds * quantum
	}
	return t.deficit + int32(min(r.round-t.leftIn, enoughRounds))*quantum
}

func (r *roundRobin[T]) join(t *turn[T], deficit int32, sparse bool) {
	t.deficit = deficit
	r.members++
	if sparse {
		r.sparse.append(t)
	} else {
		r.bulk.append(t)
	}
}

func (r *roundRobin[T]) leave(t *turn[T], quantum int32) {
	if t == r.bulk.first {
		// Its turn is over, and it must be able to use the next like any other.
		if r.endTurn(); t.deficit <= 0 {
			t.deficit += quantum
		}
	}
	t.leftIn = r.round
	r.unlink(t)
	r.members--
}

func (r *roundRobin[T]) unlink(t *turn[T]) {
	r.sparse.forget(t)
	r.bulk.forget(t)
	t.previous.next, t.next.previous = t.next, t.previous
	t.previous, t.next = nil, nil
}

// all returns the members in a list of their own, so that they may leave.
func (r *roundRobin[T]) all() []*turn[T] {
	members := make([]*turn[T], 0, r.members)
	for _, first := range []*turn[T]{r.sparse.first, r.bulk.first} {
		for t := first; t != nil; {
			if members, t = append(members, t), t.next; t == first {
				break
			}
		}
	}
	return members
}

// anyMember returns nil if there is none.
func (r *roundRobin[T]) anyMember() *turn[T] { return cmp.Or(r.bulk.first, r.sparse.first) }

// hasSparse reports whether a sparse member is next.
func (r *roundRobin[T]) hasSparse(quantum int32) bool {
	for t := r.sparse.first; t != nil && t.deficit <= 0; t = r.sparse.first {
		t.deficit += quantum
		r.unlink(t)
		r.bulk.append(t)
	}
	return r.sparse.first != nil
}

// next returns the member whose turn it is. There must be members.
func (r *roundRobin[T]) next(quantum int32) *turn[T] {
	if r.hasSparse(quantum) {
		return r.sparse.first
	}
	return r.nextInBulk(quantum)
}

// nextInBulk is next among the members that are not sparse. There must be some.
func (r *roundRobin[T]) nextInBulk(quantum int32) *turn[T] {
	for r.bulk.first.deficit <= 0 {
		r.bulk.first.deficit += quantum
		r.bulk.first = r.bulk.first.next
		r.endTurn()
	}
	return r.bulk.first
}

func (r *roundRobin[T]) endTurn() {
	if r.turnsLeft--; r.turnsLeft <= 0 {
		r.round++
		r.turnsLeft = r.members
	}
}

// charge takes bytes from a member's deficit. The floor bounds both its wait
// and the rounds that next must go through.
func (t *turn[T]) charge(bytes Bytes, quantum int32) {
	const deepestQuanta = 16
	t.deficit = max(t.deficit-int32(bytes), -deepestQuanta*quantum)
}
