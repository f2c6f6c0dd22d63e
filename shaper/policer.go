package shaper

import (
	"math"
	"math/bits"
	"time"
)

// Policer decides whether traffic is within a limit, and never delays it. It
// counts bytes or packets, as its [Rate] does. None is safe for concurrent use.
type Policer interface {
	// Allow reports whether the whole load may pass now, and charges it if so.
	// What is refused costs nothing.
	Allow(now time.Duration, load Load) bool
	// FreshAt returns the time from which the policer, if it allows nothing
	// more, behaves like a new one, and so can be forgotten or used again.
	FreshAt() time.Duration
}

// credit is an amount of traffic in 128 bits. Its unit is what the lowest rate
// passes in a nanosecond, so any rate over any time is a whole number of them.
type credit struct{ high, low uint64 }

func product(a, b uint64) credit {
	high, low := bits.Mul64(a, b)
	return credit{high, low}
}

func (c credit) plus(other credit) credit {
	low, carry := bits.Add64(c.low, other.low, 0)
	return credit{c.high + other.high + carry, low}
}

// minus stops at zero.
func (c credit) minus(other credit) credit {
	if c.less(other) {
		return credit{}
	}
	low, borrow := bits.Sub64(c.low, other.low, 0)
	return credit{c.high - other.high - borrow, low}
}

func (c credit) less(other credit) bool {
	return c.high < other.high || c.high == other.high && c.low < other.low
}

// over divides, rounds down, and stops at the largest int64.
func (c credit) over(divisor uint64) int64 {
	if c.high >= divisor {
		return math.MaxInt64
	}
	quotient, _ := bits.Div64(c.high, c.low, divisor)
	return int64(min(quotient, math.MaxInt64))
}

func (r Rate) cost(l Load) credit { return product(r.units(l), thousandthNanoseconds) }

func (r Rate) earned(d time.Duration) credit { return product(r.thousandths, uint64(d)) }

// earnedAt returns when the rate has earned c, starting at the given time.
func (r Rate) earnedAt(start time.Duration, c credit) time.Duration {
	roundedUp := c.plus(credit{low: r.thousandths - 1}).over(r.thousandths)
	return start + min(time.Duration(roundedUp), Never-start)
}

// quota is what a window admits, and how much of that is taken.
type quota struct {
	rate        Rate
	limit, used uint64 // in the rate's units
}

func newQuota(rate Rate, window time.Duration) quota {
	return quota{rate: rate, limit: uint64(rate.earned(window).over(thousandthNanoseconds))}
}

// take charges a load if it fits, and returns it in the rate's units.
func (q *quota) take(l Load) (units uint64, ok bool) {
	if units = q.rate.units(l); units > q.limit-q.used {
		return 0, false
	}
	q.used += units
	return units, true
}
