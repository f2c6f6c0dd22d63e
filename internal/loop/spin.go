package loop

import "time"

const (
	shortestLead, longestLead = 5 * time.Microsecond, 200 * time.Microsecond
	// The lead grows by an eighth after a wake-up that was later, and shrinks
	// by a 4096th after any other, so it settles where 0.2% are later.
	leadGrowth, leadDecay = 8, 4096
	// Spinning may take an eighth of the time, and save up this much.
	spinShare, spinSavings = 8, 2 * time.Millisecond
)

// spinner decides how long before an exact departure the loop wakes up to spin:
// as long as wake-ups are measured to be late, within a budget. It reads no clock.
type spinner struct {
	lead time.Duration
	// paidUntil is when the spinning so far will have been an eighth of the time.
	paidUntil time.Duration
}

// allowance returns how long a spin that starts now may last.
func (s *spinner) allowance(now time.Duration) time.Duration {
	affordable := spinSavings - max(0, s.paidUntil-now)/spinShare
	if affordable < shortestLead {
		return 0
	}
	return min(s.lead, affordable)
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
