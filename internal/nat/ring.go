package nat

import "sync/atomic"

// ringSize is the most look-ups that can be under way.
const ringSize = 512

// ring passes values from one thread to one other without a lock. Its user
// keeps it from overflowing.
type ring[T any] struct {
	slots         [ringSize]T
	read, written atomic.Uint32
}

func (r *ring[T]) push(v T) {
	r.slots[r.written.Load()%ringSize] = v
	r.written.Add(1)
}

func (r *ring[T]) pop() (v T, ok bool) {
	read := r.read.Load()
	if read == r.written.Load() {
		return v, false
	}
	v = r.slots[read%ringSize]
	r.read.Store(read + 1)
	return v, true
}
