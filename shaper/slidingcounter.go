package shaper

import "time"

// SlidingCounter is a [Policer] that cuts the window into slots and keeps a sum
// for each, so its memory does not depend on the traffic.
//
// The slot that is partly out of the window counts in full. So no window ever
// holds more than rate × window, and a load is remembered for up to one slot too
// long: steady overload passes slots/(slots+1) of the rate, 91% with ten slots.
type SlidingCounter struct {
	quota   quota
	slot    time.Duration
	sums    []uint64 // a ring of one more than the slots
	current int
	end     time.Duration // of the current slot
	freshAt time.Duration
}

// NewSlidingCounter returns an unused limit of rate × window, rounded down to
// whole bytes or packets. The window and the slots must be above zero.
func NewSlidingCounter(rate Rate, window time.Duration, slots int) *SlidingCounter {
	return &SlidingCounter{
		quota: newQuota(rate, window),
		slot:  dividedUp(window, slots),
		sums:  make([]uint64, slots+1),
	}
}

// Allow implements [Policer].
func (c *SlidingCounter) Allow(now time.Duration, load Load) bool {
	if now >= c.end {
		c.slide(now)
	}
	units, ok := c.quota.take(load)
	if units > 0 {
		c.sums[c.current] += units
		c.freshAt = c.end + c.slot*time.Duration(len(c.sums)-1)
	}
	return ok
}

// FreshAt returns when the last slot that was used leaves the window.
func (c *SlidingCounter) FreshAt() time.Duration { return c.freshAt }

// slide empties the slots that have left the window: one turn of the ring at most.
func (c *SlidingCounter) slide(now time.Duration) {
	for ; c.end <= now && c.quota.used > 0; c.end += c.slot {
		if c.current++; c.current == len(c.sums) {
			c.current = 0
		}
		c.quota.used -= c.sums[c.current]
		c.sums[c.current] = 0
	}
	c.end = now - now%c.slot + c.slot
}
