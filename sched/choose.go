package sched

import "time"

// maxDeferral is how long calls may keep a fair queue from its reservation: long
// enough for a key frame to leave at the link's speed.
const maxDeferral = 250 * time.Millisecond

// contenders collects, from the classes that could use the free link now, the
// best of each sort. They must be offered in order of service.
type contenders struct {
	// admitted has a packet of an admitted call.
	admitted *class
	// reserved is within its reservation; lesser is too, but only has packets
	// of calls that are not admitted.
	reserved, lesser *class
	borrower         *class
}

func (best *contenders) offer(now time.Duration, c *class) {
	isCalls := c.calls != nil && c.borrows
	switch {
	case isCalls && c.calls.HasAdmitted():
		if best.admitted == nil {
			best.admitted = c
		}
	case c.reserved.Ideal() > now:
		if b := best.borrower; b == nil || c.Priority == b.Priority && c.lead < b.lead {
			best.borrower = c
		}
	case isCalls:
		if best.lesser == nil {
			best.lesser = c
		}
	case best.reserved == nil || best.reserved.RateOnWire && c.overdue(now):
		best.reserved = c
	}
}

// choose returns the class that gets the link, or nil.
func (s *Scheduler) choose(now time.Duration, best *contenders) *class {
	call, reserved := best.admitted, best.reserved
	if reserved == nil {
		s.deferred = 0
	}
	switch {
	case call != nil && (reserved == nil || call.rank < reserved.rank && call.reserved.Ideal() <= now):
		return call
	case call != nil && call.rank < reserved.rank && reserved.Fair && s.deferred < maxDeferral:
		s.deferred += call.longest
		return call
	case reserved != nil:
		return reserved
	case best.lesser != nil:
		return best.lesser
	}
	return best.borrower
}
