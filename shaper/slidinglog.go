package shaper

import "time"

const (
	// MaxLogEntries is how many loads a [SlidingLog] remembers to the nanosecond.
	MaxLogEntries = 1 << 16
	// Further ones are rounded up to one of so many steps of the window.
	coarseSteps   = 1024
	longestLog    = MaxLogEntries + coarseSteps + 1
	logEntryBytes = 16
)

// SlidingLog is a [Policer] that remembers each load for one window, and admits
// rate × window in any window, wherever that begins.
//
// The log grows as needed, and keeps its memory. With more than [MaxLogEntries]
// in one window it holds loads for up to 1/1024 of a window too long, which
// bounds its size and never admits too much.
type SlidingLog struct {
	quota          quota
	window         time.Duration
	ring           []logEntry
	oldest, length int
}

type logEntry struct {
	expires time.Duration
	units   uint64
}

// NewSlidingLog returns an unused limit of rate × window, rounded down to whole
// bytes or packets. The window must be above zero.
func NewSlidingLog(rate Rate, window time.Duration) *SlidingLog {
	return &SlidingLog{quota: newQuota(rate, window), window: window}
}

// Allow implements [Policer].
func (l *SlidingLog) Allow(now time.Duration, load Load) bool {
	for l.length > 0 && l.ring[l.oldest].expires <= now {
		l.quota.used -= l.ring[l.oldest].units
		l.oldest, l.length = l.place(1), l.length-1
	}
	units, ok := l.quota.take(load)
	if units > 0 {
		l.record(now+l.window, units)
	}
	return ok
}

// FreshAt returns when the newest load leaves the window.
func (l *SlidingLog) FreshAt() time.Duration {
	if l.length == 0 {
		return 0
	}
	return l.ring[l.place(l.length-1)].expires
}

// MaxMemory returns how large the log can grow if no load is below the smallest,
// which must not be zero.
func (l *SlidingLog) MaxMemory(smallest Load) Bytes {
	size := 0
	for uint64(size) < min(l.quota.limit/l.quota.rate.units(smallest), longestLog) {
		size = grownLog(size)
	}
	return Bytes(size) * logEntryBytes
}

func grownLog(size int) int { return min(max(2*size, 4), longestLog) }

func (l *SlidingLog) record(expires time.Duration, units uint64) {
	if l.length >= MaxLogEntries {
		step := dividedUp(l.window, coarseSteps)
		expires = (expires + step - 1).Truncate(step)
	}
	if expires <= l.FreshAt() {
		l.ring[l.place(l.length-1)].units += units
		return
	}
	if l.length == len(l.ring) {
		grown := make([]logEntry, grownLog(l.length))
		copy(grown[copy(grown, l.ring[l.oldest:]):], l.ring[:l.oldest])
		l.ring, l.oldest = grown, 0
	}
	l.ring[l.place(l.length)] = logEntry{expires, units}
	l.length++
}

// place returns where in the ring the nth oldest entry is.
func (l *SlidingLog) place(n int) int {
	if n += l.oldest; n >= len(l.ring) {
		return n - len(l.ring)
	}
	return n
}

func dividedUp(d time.Duration, parts int) time.Duration { return (d-1)/time.Duration(parts) + 1 }
