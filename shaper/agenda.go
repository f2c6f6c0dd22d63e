package shaper

import (
	"slices"
	"time"
)

// agenda is a heap of hosts by when their leaks are due. With four children to
// a node, each level costs one cache line.
type agenda []appointment

type appointment struct {
	due  time.Duration
	host *host
}

const agendaFanOut = 4

func (a agenda) first() time.Duration {
	if len(a) == 0 {
		return Never
	}
	return a[0].due
}

func (a *agenda) add(added appointment) {
	*a = append(*a, added)
	a.raise(len(*a)-1, added)
}

// raise puts an appointment at place i, or as far above it as it belongs.
func (a agenda) raise(i int, raised appointment) {
	for ; i > 0 && a[(i-1)/agendaFanOut].due > raised.due; i = (i - 1) / agendaFanOut {
		a[i] = a[(i-1)/agendaFanOut]
	}
	a[i] = raised
}

// cancel removes a host's appointment, and returns how many it looked at.
func (a *agenda) cancel(h *host) int {
	i := slices.IndexFunc(*a, func(other appointment) bool { return other.host == h })
	a.raise(i, appointment{-Never, h})
	a.takeFirst()
	return i
}

func (a *agenda) takeFirst() appointment {
	heap := *a
	first, last := heap[0], heap[len(heap)-1]
	*a = heap[:len(heap)-1]
	i := 0
	for child := 1; child < len(*a); child = i*agendaFanOut + 1 {
		soonest := child
		for other := child + 1; other < min(child+agendaFanOut, len(*a)); other++ {
			if heap[other].due < heap[soonest].due {
				soonest = other
			}
		}
		if heap[soonest].due >= last.due {
			break
		}
		heap[i], i = heap[soonest], soonest
	}
	heap[i] = last
	return first
}
