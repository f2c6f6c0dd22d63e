package loop

import (
	"runtime"
	"time"
)

const (
	// loadWindow is how often the load is judged, and so the longest that a
	// flood keeps other work off the loop's core.
	loadWindow = 20 * time.Millisecond
	// The thread gives up real-time priority above the first load, in percent,
	// and takes it back below the second.
	yieldingLoad, resumingLoad = 80, 60
	// While there are calls it keeps its priority, as an ordinary thread can wait
	// for milliseconds. It sleeps a fifth of the time instead, in short rests.
	callMemory            = time.Second
	restShare, restLength = 5, 200 * time.Microsecond
)

// priority decides when the loop may have real-time priority. It leaves room for
// other work, so that it can neither starve its machine nor be throttled. It
// reads no clock.
type priority struct {
	lastCall time.Duration // when a packet of one left; zero for never

	since, asleep time.Duration // the start of this window, and the sleep within it
	overloaded    bool
	resting       bool          // it is overloaded, and keeps its priority for calls
	restAt        time.Duration // when work and sleep will be out of proportion
}

func (p *priority) slept(from, to time.Duration) {
	p.asleep += to - from
	p.restAt = min(max(p.restAt, from)+(to-from)*restShare, to+restLength*restShare)
}

// review reports whether the loop should have real-time priority.
func (p *priority) review(now time.Duration) (realTime bool) {
	if window := now - p.since; window >= loadWindow {
		load := int(100 - 100*p.asleep/window)
		p.overloaded = load > yieldingLoad || p.overloaded && load >= resumingLoad
		p.since, p.asleep = now, 0
	}
	// On one core, the loops of two directions would use each other's rests.
	p.resting = p.overloaded && p.lastCall != 0 && now-p.lastCall < callMemory && runtime.NumCPU() > 1
	return !p.overloaded || p.resting
}

// restDue returns how long the loop must sleep now, whatever waits.
func (p *priority) restDue(now time.Duration) time.Duration {
	if p.resting && now >= p.restAt {
		return restLength
	}
	return 0
}
