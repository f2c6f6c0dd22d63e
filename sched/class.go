package sched

import (
	"time"

	"github.com/weir-shaper/weir/shaper"
)

// class is the state of one leaky bucket.
type class struct {
	leak  shaper.Leak
	queue *shaper.FIFO
	piece shaper.Size // the most that leaves at once
	rank  int         // place in the order of service
	// longest is the link time of the largest piece sent so far.
	longest time.Duration
	// heldByLink says that the link's debt makes the next packet late, not the caller.
	heldByLink bool
	meter      meter
}
