package loop

import "time"

const (
	shortestLead, longestLead = 5 * time.Microsecond, 200 * time.Microsecond
	// The lead grows by an eighth after a wake-up that was later, and shrinks
	// by a 1024th after any other, so it settles where 1% are later.
	leadGrowth, leadDecay = 8, 1024
	// Spinning may take a fifth of the time, and save up this much.
	spinShare, spinSavings = 5, 2 * time.Millisecond
)

// spinner decides how long before an exact departure the loop wakes up to spin:
// as long as wake-ups are measured to be late, within a budget. It reads no clock.
type spinner struct {
	lead time.Duration
	// paidUntil is when the spinning so far will have been a fifth of the time.
	paidUntil time.Duration
}

// allowance returns how long a spin that starts now may last.
func (s *spinner) allowance(now time.Duration) time.Duration {
	if s.paidUntil > now+spinSavings*spinShare {
		return 0
	}
	return s.lead
}

func (s *spinner) spent(now, spin time.Duration) {
	s.paidUntil = max(s.paidUntil, now) + spin*spinShare
}

func (s *spinner) wokeLate(by time.Duration) {
	if by > s.lead {
		s.lead = min(s.lead+s.lead/leadGrowth, longestLead)
	} else {
		s.lead = max(s.lead-s.lead/leadDecay, shortestLead)
	}
}
