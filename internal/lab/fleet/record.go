package fleet

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// Record is the packets that came through the gateways, in order. Its rates are parts of the Limit.
type Record []passage

type passage struct {
	at      time.Duration // since the first packet was sent
	gateway int
}

func newRecord(traces []traffic.Trace) (r Record, err error) {
	if len(traces[0].Arrivals) == 0 {
		return nil, errors.New("nothing came through the first gateway")
	}
	start := traces[0].Arrivals[0].Sent
	for gateway, trace := range traces {
		for _, arrival := range trace.Arrivals {
			r = append(r, passage{arrival.Arrived.Sub(start), gateway})
		}
	}
	slices.SortFunc(r, func(a, b passage) int { return cmp.Compare(a.at, b.at) })
	return r, nil
}

func (r Record) between(from, to time.Duration) Record {
	index := func(at time.Duration) int {
		i, _ := slices.BinarySearchFunc(r, at, func(p passage, at time.Duration) int { return cmp.Compare(p.at, at) })
		return i
	}
	return r[index(from):index(to)]
}

func partOfLimit(packets int, elapsed time.Duration) float64 {
	return float64(traffic.RateOf(int64(packets)*packetBytes, elapsed) / Limit)
}

// Sum returns the rate of all gateways together.
func (r Record) Sum(from, to time.Duration) float64 {
	return partOfLimit(len(r.between(from, to)), to-from)
}

// Each returns the rate of each gateway.
func (r Record) Each(from, to time.Duration) (rates [Size]float64) {
	for _, p := range r.between(from, to) {
		rates[p.gateway] += partOfLimit(1, to-from)
	}
	return rates
}

// Peak returns the highest sum over any second.
func (r Record) Peak() (peak float64) {
	for _, p := range r {
		peak = max(peak, r.Sum(p.at, p.at+time.Second))
	}
	return peak
}

// Settling returns how long after from the last fifth of a second starts in which a gateway is
// further than 5% of the limit from its fair rate.
func (r Record) Settling(from, to time.Duration, fair [Size]float64) (settled time.Duration) {
	const window, step, tolerance = 200 * time.Millisecond, 10 * time.Millisecond, 0.05
	for at := from; at+window <= to; at += step {
		for i, rate := range r.Each(at, at+window) {
			if math.Abs(rate-fair[i]) > tolerance {
				settled = at + step - from
			}
		}
	}
	return settled
}
