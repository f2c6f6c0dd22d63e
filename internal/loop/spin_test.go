package loop

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestLeadCoversNearlyAllWakeUps(t *testing.T) {
	s, random, missed := spinner{lead: longestLead}, rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		late := time.Duration(random.ExpFloat64() * float64(10*time.Microsecond))
		if late > s.lead {
			missed++
		}
		s.wokeLate(late)
	}
	// 1% of such wake-ups are over 46 µs late.
	if missed > 150 || s.lead > 70*time.Microsecond {
		t.Errorf("%d of 10000 missed, with a lead of %v", missed, s.lead)
	}
}

func TestSpinningStaysWithinItsBudget(t *testing.T) {
	s := spinner{lead: 100 * time.Microsecond}
	var spun time.Duration
	for now := time.Duration(0); now < time.Second; now += s.lead {
		spin := s.allowance(now)
		s.spent(now, spin)
		spun += spin
	}
	if spun < 125*time.Millisecond || spun > 128*time.Millisecond { // an eighth, and the savings
		t.Errorf("spun for %v of a second", spun)
	}
}
