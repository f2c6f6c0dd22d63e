package main

import (
	"context"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const goodput = "goodput, Gbit/s"

// What one TCP flow gets through the built-in classes when the rate is no limit, and what it costs
// when it is.
func init() {
	fast := both(both(times(10, plainLoop), times(0.5, htb)), times(0.85, weirRoutes))
	metrics := []metric{{goodput, fast}, {name: cpuPercent}}
	scenarios["tcp"] = unlimited(metrics, measureGoodput)

	for _, c := range []struct {
		rate traffic.Rate
		cpu  float64
	}{{100 * traffic.Mbit, 15}, {traffic.Gbit, 30}} {
		scenarios["cpu"] = append(scenarios["cpu"], trial{
			name: "TCP at " + c.rate.String(), shaping: shaping{c.rate, c.rate.Bytes(20 * time.Millisecond)},
			contenders: []contender{builtin, builtinDownload, fullSizeHTB}, against: []contender{htb},
			metrics: []metric{{name: goodput}, {cpuPercent, atMost(c.cpu)}}, measure: measureGoodput,
		})
	}
}

// unlimited returns trials of every way in, both families and NAT, with the rate out of the way.
func unlimited(metrics []metric, measure measurement) []trial {
	trials := []trial{
		{name: "IPv4", contenders: []contender{builtin, builtinDownload, builtinRoutes, fullSizeHTB, plainLoop, noShaper}},
		{name: "IPv6", contenders: []contender{builtin, fullSizeHTB, plainLoop}, server: lab.Server6},
		// The plain loop's packets would be routed twice, and so miss translation.
		{name: "IPv4 behind NAT", contenders: []contender{builtin, builtinDownload, fullSizeHTB}, prepare: addNAT},
	}
	for i := range trials {
		t := &trials[i]
		t.shaping, t.against, t.metrics, t.measure = outOfTheWay, []contender{htb}, metrics, measure
	}
	return trials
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
