package loop

import (
	"runtime"
	"testing"
	"time"
)

// flood works without a pause but for the rests that are due. It returns the
// time rested, and the time at real-time priority.
func flood(p *priority, calls bool) (rested, raised time.Duration) {
	const batch = 100 * time.Microsecond
	realTime := true
	for now, beat := time.Duration(0), time.Duration(0); now < time.Second; now += batch {
		if calls {
			p.lastCall = now
		}
		if now-beat >= beatInterval {
			beat, realTime = now, p.review(now)
		}
		if realTime {
			raised += batch
		}
		if rest := p.restDue(now); rest > 0 {
			p.slept(now, now+rest)
			now, rested = now+rest, rested+rest
		}
	}
	return rested, raised
}

func TestAFloodCostsTheLoopItsPriority(t *testing.T) {
	if rested, raised := flood(new(priority), false); rested > 0 || raised > loadWindow {
		t.Errorf("rested %v, raised %v", rested, raised)
	}
}

func TestWithCallsTheLoopKeepsItsPriorityAndRestsAFifth(t *testing.T) {
	rested, raised := flood(new(priority), true)
	if runtime.NumCPU() == 1 {
		if raised > 2*loadWindow {
			t.Errorf("raised %v on one core", raised)
		}
	} else if rested < 190*time.Millisecond || rested > 210*time.Millisecond || raised+rested < 990*time.Millisecond {
		t.Errorf("rested %v, raised %v", rested, raised)
	}
}
