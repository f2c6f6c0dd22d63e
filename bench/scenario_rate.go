package main

import (
	"context"
	"math"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const rateError = "rate error, %"

var mixedSizes = []int{64, 1500, 576, 1200}

// How close an overloaded class comes to its rate.
func init() {
	for _, rate := range []traffic.Rate{64 * traffic.Kbit, traffic.Mbit, 10 * traffic.Mbit, 100 * traffic.Mbit} {
		scenarios["rate"] = append(scenarios["rate"], trial{
			name:       rate.String() + ", mixed sizes",
			shaping:    roomy(rate),
			contenders: shapers,
			metrics:    []metric{{rateError, atMost(0.05)}, {name: cpuPercent}},
			measure:    measureRate,
		})
	}
}

func measureRate(ctx context.Context, s setup) (figures, error) {
	arrivals, measured, err := s.play(ctx, s.overload(mixedSizes...))
	if err != nil {
		return nil, err
	}
	measured[rateError] = percentOff(float64(arrivals.Rate()), float64(s.shaping.rate))
	return measured, nil
}

func percentOff(got, want float64) float64 { return 100 * math.Abs(got/want-1) }
