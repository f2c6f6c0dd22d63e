package shaper

import "time"

// LeakyMeter is a [Policer] whose bucket drains at the rate. A load passes if it
// can be poured in without overflow. It is the mirror image of a [TokenBucket],
// and makes the same decisions; for a leaky bucket that delays, see [Leak].
type LeakyMeter struct {
	rate            Rate
	capacity, level credit
	measured        time.Duration // when level was right
}

// NewLeakyMeter returns an empty meter. The rate must not be zero, and the
// capacity is in its unit.
func NewLeakyMeter(rate Rate, capacity Size) *LeakyMeter {
	return &LeakyMeter{rate: rate, capacity: rate.cost(Load(capacity))}
}

// Allow implements [Policer].
func (m *LeakyMeter) Allow(now time.Duration, load Load) bool {
	level := m.level.minus(m.rate.earned(now - m.measured)).plus(m.rate.cost(load))
	if m.capacity.less(level) {
		return false
	}
	m.level, m.measured = level, now
	return true
}

// FreshAt returns when the meter is empty.
func (m *LeakyMeter) FreshAt() time.Duration { return m.rate.earnedAt(m.measured, m.level) }
