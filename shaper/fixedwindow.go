package shaper

import "time"

// FixedWindow is a [Policer] that cuts time into windows, from the clock's origin
// on, and admits rate × window in each. Twice that can pass across an edge.
type FixedWindow struct {
	quota       quota
	window, end time.Duration
}

// NewFixedWindow returns an unused limit of rate × window, rounded down to whole
// bytes or packets. The window must be above zero.
func NewFixedWindow(rate Rate, window time.Duration) *FixedWindow {
	return &FixedWindow{quota: newQuota(rate, window), window: window}
}

// Allow implements [Policer].
func (w *FixedWindow) Allow(now time.Duration, load Load) bool {
	if now >= w.end {
		w.quota.used, w.end = 0, now-now%w.window+w.window
	}
	_, ok := w.quota.take(load)
	return ok
}

// FreshAt returns when the window ends, if anything has passed in it.
func (w *FixedWindow) FreshAt() time.Duration {
	if w.quota.used == 0 {
		return 0
	}
	return w.end
}
