package attach

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// leaseTime is how long the hook takes packets after the loop was last heard from.
	leaseTime = 250 * time.Millisecond
	// checkInterval is the least time between two looks at whether packets arrive.
	checkInterval = 40 * time.Millisecond
	// A device that fails is left alone for a time that doubles until it works.
	firstRest, longestRest = 300 * time.Millisecond, time.Minute
)

// lease decides whether the hook may go on taking packets. It reads no clock.
type lease struct {
	heard  bool // a packet was read since the last check
	failed bool // the device gave an error since the last renewal
	// overdue says that the hook took a packet before the last check, and none came.
	overdue   bool
	taken     uint64 // the gate at the last check
	checkedAt time.Duration
	rest      time.Duration
	restUntil time.Duration
}

// until returns when the lease ends, given how many packets the hook has taken.
func (l *lease) until(now time.Duration, taken uint64) time.Duration {
	if now-l.checkedAt >= checkInterval {
		if l.heard {
			l.rest = 0
		}
		l.failed = l.failed || l.overdue && !l.heard
		l.overdue = taken != l.taken && !l.heard
		l.heard, l.taken, l.checkedAt = false, taken, now
	}
	if l.failed && now >= l.restUntil {
		l.rest = min(max(2*l.rest, firstRest), longestRest)
		l.restUntil = now + l.rest
	}
	l.failed = false
	if now < l.restUntil {
		return 0
	}
	return now + leaseTime
}

var (
	started = time.Now()
	// startedOnKernelClock is the same moment on the clock that BPF reads.
	startedOnKernelClock = func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has this clock
		return time.Duration(now.Nano()) - namespaceOffset()
	}()
)

// namespaceOffset returns how far the clock of this time namespace is ahead of the machine's.
func namespaceOffset() time.Duration {
	var seconds, nanoseconds int64
	offsets, _ := os.ReadFile("/proc/self/timens_offsets") // absent without such namespaces
	_, _ = fmt.Sscanf(string(offsets), "monotonic %d %d", &seconds, &nanoseconds)
	return time.Duration(seconds)*time.Second + time.Duration(nanoseconds)
}

func onKernelClock(t time.Time) time.Duration { return startedOnKernelClock + t.Sub(started) }
