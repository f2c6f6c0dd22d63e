package main

import (
	"context"
	"maps"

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
		metrics:    []metric{{delayMedian, addsUnder(100, noShaper)}, {name: delay99}, {cpuPercent, under(2)}},
		measure:    measureCall,
	}, {
		name:       "idle",
		shaping:    roomy(traffic.Mbit),
		contenders: weirs,
		metrics:    []metric{{cpuPercent, under(0.5)}},
		measure: func(ctx context.Context, s setup) (figures, error) {
			return s.watchCPU(ctx, func() error { return nil })
		},
	}}
}

func measureCall(ctx context.Context, s setup) (figures, error) {
	arrivals, measured, err := s.play(ctx, s.stream(traffic.Voice(s.trafficTime())))
	if err != nil {
		return nil, err
	}
	maps.Copy(measured, delayFigures(arrivals))
	return measured, nil
}

func delayFigures(arrivals traffic.Arrivals) figures {
	delays := arrivals.Delays()
	return figures{delayMedian: microseconds(delays.Percentile(50)), delay99: microseconds(delays.Percentile(99))}
}
