package attach

import (
	"testing"
	"time"
)

const beat = 100 * time.Millisecond

func TestLeaseIsRenewedWhileIdleOrWhilePacketsArrive(t *testing.T) {
	var l lease
	var taken uint64
	for now := beat; now < 10*time.Second; now += beat {
		if now > 5*time.Second {
			taken++
			l.heard = true
		}
		if until := l.until(now, taken); until != now+250*time.Millisecond {
			t.Fatalf("at %v the lease ends at %v", now, until)
		}
	}
}

func TestDeviceThatSwallowsPacketsIsTriedEverMoreRarely(t *testing.T) {
	var l lease
	var taken uint64
	var until, lost, firstLoss time.Duration
	for now := beat; now < 5*time.Minute; now += beat {
		if now < until {
			taken++
			lost += beat
		}
		if until = l.until(now, taken); until == 0 && firstLoss == 0 {
			firstLoss = lost
		}
	}
	// Rests of 0.3 s that double to a minute make 12 tries.
	if firstLoss != 2*beat || lost != 12*2*beat {
		t.Errorf("the first try lost %v of traffic, and all of them %v", firstLoss, lost)
	}
}
