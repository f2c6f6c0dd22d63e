package main

import (
	"context"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const lostPackets = "packets lost"

// How long small, rare packets wait beside the uploads of the same host.
func init() {
	for _, k := range links() {
		limit := k.rate.Time(2*fullFrameBytes) + 500*time.Microsecond
		k.register("sparse", contest{
			hosts:   fromClient(crowdFlows),
			metrics: []metric{{name: delayMedian}, {delay99, atMost(microseconds(limit))}, {lostPackets, atMost(0)}, {name: linkUse}},
			measure: measureSparse,
		})
	}
}

func measureSparse(ctx context.Context, c crowded) (figures, error) {
	// 200 packets a second, or 50 on the slowest link: at most a quarter of a flow's share.
	const size, perSecond = 64, 200
	rate := traffic.RateOf(size*perSecond, time.Duration(c.link.stretch)*time.Second)
	probe := c.stream(traffic.Constant(rate, c.duration, size))
	probe.Abandon = false
	var trace traffic.Trace
	goodputs, err := c.crowd.Goodput(func() (err error) {
		trace, err = probe.Run(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	measured := delayFigures(trace.Arrivals)
	measured[lostPackets], measured[linkUse] = float64(trace.Lost()), c.link.use(goodputs)
	return measured, nil
}
