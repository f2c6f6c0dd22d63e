package sched

import (
	"math/bits"
	"time"
)

// Histogram counts times in powers of two, as monitoring systems want them.
// Counts[i] is for those above 2^(i-1) and up to 2^i µs; the first is for all
// shorter ones too, and the last for all longer ones.
type Histogram struct {
	Counts     [26]int64
	SumSeconds float64 // a Duration would overflow within weeks
}

// Add counts n times of about d, with the given sum.
func (h *Histogram) Add(d time.Duration, n int64, sum time.Duration) {
	h.Counts[min(bits.Len64(uint64(max(d-1, 0)/time.Microsecond)), len(h.Counts)-1)] += n
	h.SumSeconds += float64(sum) * 1e-9
}
