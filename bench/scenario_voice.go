package main

import (
	"context"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	delayMedian = "delay p50, µs"
	delay99     = "delay p99, µs"
)

// What a shaper costs when it has nothing to hold back.
func init() {
	scenarios["voice"] = []trial{{
		name:       "one call in 1 Mbit/s",
		shaping:    roomy(traffic.Mbit),
		contenders: everyone,
		metrics:    []metric{{delayMedian, addsUnder(100)}, {name: delay99}, {cpuPercent, under(2)}},
		measure:    measureCall,
	}, {
		name:       "idle",
		shaping:    roomy(traffic.Mbit),
		contenders: []contender{weir},
		metrics:    []metric{{cpuPercent, under(0.5)}},
		measure: func(ctx context.Context, s setup) (figures, error) {
			return s.watchCPU(ctx, func() error { return nil })
		},
	}}
}

func measureCall(ctx context.Context, s setup) (figures, error) {
	arrivals, measured, err := s.play(ctx, traffic.Voice(s.trafficTime()))
	if err != nil {
		return nil, err
	}
	measured[delayMedian] = microseconds(arrivals.Delays().Percentile(50))
	measured[delay99] = microseconds(arrivals.Delays().Percentile(99))
	return measured, nil
}
