package loop

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// loadWindow is how often the load is judged, and so the longest that a
	// flood keeps other work off the loop's core.
	loadWindow = 20 * time.Millisecond
	// The thread gives up real-time priority above the first load, in percent,
	// and takes it back below the second.
	yieldingLoad, resumingLoad = 80, 60
)

// priority keeps the loop's thread at real-time priority while it leaves room
// for other work. It can then neither starve its machine nor be throttled.
type priority struct {
	allowed, raised bool
	since           time.Duration // the start of this window
	slept           time.Duration // within it
}

// raise must run on the loop's locked thread, like every method here.
func (p *priority) raise() error {
	// Without real-time priority, a sleep may by default last 50 µs longer.
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	err := p.set(true)
	p.allowed = err == nil
	return err
}

func (p *priority) set(realTime bool) error {
	attributes := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Flags: unix.SCHED_FLAG_RESET_ON_FORK}
	if realTime {
		// The lowest level: ahead of ordinary threads, behind interrupt threads.
		attributes.Policy, attributes.Priority = unix.SCHED_FIFO, 1
	}
	if err := unix.SchedSetAttr(0, &attributes, 0); err != nil {
		return err
	}
	p.raised = realTime
	if realTime {
		return nil
	}
	// A change of policy resets the slack.
	return unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
}

func (p *priority) review(now time.Duration) {
	window := now - p.since
	if window < loadWindow || !p.allowed {
		return
	}
	load := int(100 - 100*p.slept/window)
	p.since, p.slept = now, 0
	if p.raised && load > yieldingLoad || !p.raised && load < resumingLoad {
		_ = p.set(!p.raised) // tried again in the next window
	}
}
