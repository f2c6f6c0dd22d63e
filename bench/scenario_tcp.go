package main

import (
	"context"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const goodput = "goodput, Gbit/s"

// What one TCP flow gets when the rate is no limit.
func init() {
	scenarios["tcp"] = []trial{{
		name:       "cubic, rate 100 Gbit/s",
		shaping:    shaping{100 * traffic.Gbit, 16e6},
		contenders: everyone,
		metrics:    []metric{{goodput, both(times(6, plainLoop), times(0.85, weirRoutes))}, {name: cpuPercent}},
		measure:    measureGoodput,
	}}
}

func measureGoodput(ctx context.Context, s setup) (figures, error) {
	var rate traffic.Rate
	measured, err := s.watchCPU(ctx, func() (err error) {
		rate, err = s.bulk().Run(ctx, s.trafficTime())
		return err
	})
	measured[goodput] = float64(rate / traffic.Gbit)
	return measured, err
}
