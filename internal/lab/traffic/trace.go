package traffic

import (
	"math"
	"slices"
	"sort"
	"time"
)

// Arrival is one packet as the receiver saw it.
type Arrival struct {
	// Number is the packet's index in the schedule, and Size its IP length.
	Number, Size int
	// Sent is read just before the sending system call. Arrived is the kernel's timestamp.
	Sent, Arrived time.Time
}

// Trace is the outcome of a stream.
type Trace struct {
	// Sent is the number of packets sent.
	Sent     int
	Arrivals Arrivals
}

// Lost returns how many packets never arrived. A duplicate does not make up for one.
func (t Trace) Lost() int {
	arrived, lost := make([]bool, t.Sent), t.Sent
	for _, arrival := range t.Arrivals {
		if !arrived[arrival.Number] {
			arrived[arrival.Number] = true
			lost--
		}
	}
	return lost
}

// Since returns the trace of the packets that the stream's schedule sends at a time or later.
func (t Trace) Since(at time.Duration, schedule Schedule) Trace {
	first := sort.Search(len(schedule), func(i int) bool { return schedule[i].At >= at })
	late := Trace{Sent: t.Sent - first}
	for _, arrival := range t.Arrivals {
		if arrival.Number -= first; arrival.Number >= 0 {
			late.Arrivals = append(late.Arrivals, arrival)
		}
	}
	return late
}

// Arrivals lists packets in the order in which they arrived.
type Arrivals []Arrival

// Between returns the packets that arrived in a span of time, counted from the first arrival.
func (a Arrivals) Between(from, to time.Duration) Arrivals {
	index := func(offset time.Duration) int {
		i, _ := slices.BinarySearchFunc(a, offset, func(arrival Arrival, offset time.Duration) int {
			return arrival.Arrived.Compare(a[0].Arrived.Add(offset))
		})
		return i
	}
	return a[index(from):index(to)]
}

// Reordered returns how many packets came after a later one, or a second time.
func (a Arrivals) Reordered() int {
	count, highest := 0, -1
	for _, arrival := range a {
		if arrival.Number <= highest {
			count++
		}
		highest = max(highest, arrival.Number)
	}
	return count
}

// Rate returns the long-run rate, or NaN unless two packets have the same size.
//
// It is the slope of a least-squares line through arrival time against bytes so far, which
// resolves far less than one packet. Each size has its own intercept, because some shapers wait
// out a packet's time before sending it and others after.
func (a Arrivals) Rate() Rate {
	type sums struct{ n, x, y, xx, xy float64 }
	bySize := map[int]sums{}
	var bits float64
	for _, arrival := range a {
		s, seconds := bySize[arrival.Size], arrival.Arrived.Sub(a[0].Arrived).Seconds()
		bySize[arrival.Size] = sums{s.n + 1, s.x + bits, s.y + seconds, s.xx + bits*bits, s.xy + bits*seconds}
		bits += 8 * float64(arrival.Size)
	}
	var variance, covariance float64
	for _, s := range bySize {
		variance += s.xx - s.x*s.x/s.n
		covariance += s.xy - s.x*s.y/s.n
	}
	return Rate(variance / covariance)
}

// GapErrors returns how far each gap is from the time that the packet before it takes at rate.
func (a Arrivals) GapErrors(rate Rate) Durations {
	return a.pairs(func(earlier, later Arrival) time.Duration {
		return later.Arrived.Sub(earlier.Arrived) - rate.Time(int64(earlier.Size))
	})
}

// Jitter returns how far each packet's delay is from that of the packet before it (RFC 3393).
func (a Arrivals) Jitter() Durations {
	return a.pairs(func(earlier, later Arrival) time.Duration {
		return later.Arrived.Sub(earlier.Arrived) - later.Sent.Sub(earlier.Sent)
	})
}

func (a Arrivals) pairs(difference func(earlier, later Arrival) time.Duration) Durations {
	var differences Durations
	for i := 1; i < len(a); i++ {
		differences = append(differences, difference(a[i-1], a[i]).Abs())
	}
	return differences
}

// Delays returns each packet's one-way delay. All hosts of a lab share one clock.
func (a Arrivals) Delays() Durations {
	delays := make(Durations, len(a))
	for i, arrival := range a {
		delays[i] = arrival.Arrived.Sub(arrival.Sent)
	}
	return delays
}

// Durations is a sample of times.
type Durations []time.Duration

// Percentile returns the least time that p percent of the sample do not exceed.
// For an empty sample it is the longest time there is, which meets no limit.
func (d Durations) Percentile(p float64) time.Duration {
	if len(d) == 0 {
		return math.MaxInt64
	}
	rank := int(math.Ceil(p * float64(len(d)) / 100))
	return slices.Sorted(slices.Values(d))[max(rank, 1)-1]
}
