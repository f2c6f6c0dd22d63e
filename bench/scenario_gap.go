package main

import (
	"context"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	gapMedian = "gap error p50, µs"
	gap90     = "gap error p90, µs"
	gap99     = "gap error p99, µs"

	// samePacingMicros is how far above routing's median an attached weir still paces the same.
	samePacingMicros = 0.5
)

// How evenly the packets of an overloaded class leave.
func init() {
	for _, rate := range []traffic.Rate{traffic.Mbit, 10 * traffic.Mbit, 30 * traffic.Mbit} {
		scenarios["gap"] = append(scenarios["gap"], trial{
			name:       rate.String() + ", 1200 B",
			shaping:    roomy(rate),
			contenders: shapers,
			metrics: []metric{
				{gapMedian, both(againstKernel(0.5), addsUnder(samePacingMicros, weirRoutes))},
				{gap90, againstKernel(1)}, {name: gap99}, {cpuPercent, atMost(30)},
			},
			measure: measureGaps,
		})
	}
}

func measureGaps(ctx context.Context, s setup) (figures, error) {
	arrivals, measured, err := s.play(ctx, s.overload(1200))
	if err != nil {
		return nil, err
	}
	gapErrors := arrivals.GapErrors(s.shaping.rate)
	for name, percentile := range map[string]float64{gapMedian: 50, gap90: 90, gap99: 99} {
		measured[name] = microseconds(gapErrors.Percentile(percentile))
	}
	return measured, nil
}
