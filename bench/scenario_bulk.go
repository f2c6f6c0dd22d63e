package main

import (
	"context"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// The lab adds no delay of its own, so a round trip is time in queues, the modem's included.
const standingQueue = "standing queue p50, ms"

// How much of the link four transfers use, and how long a queue they keep.
func init() {
	for _, k := range links() {
		queue := metric{name: standingQueue}
		if k.rate >= 20*traffic.Mbit {
			queue.target = under(15)
		}
		add := func(download bool, leastUse float64) {
			k.register("bulk", contest{
				download: download, hosts: fromClient(4), measure: measureBulk,
				metrics: []metric{{linkUse, atLeast(leastUse)}, queue},
			})
		}
		add(false, 97)
		add(true, 90)
	}
}

func measureBulk(ctx context.Context, c crowded) (figures, error) {
	const samplePeriod = 20 * time.Millisecond
	var roundTrips traffic.Durations
	goodputs, err := c.crowd.Goodput(func() error {
		for start := time.Now(); time.Since(start) < c.duration; {
			sampled, err := c.crowd.RoundTrips()
			if err == nil {
				err = pause(ctx, samplePeriod)
			}
			if err != nil {
				return err
			}
			roundTrips = append(roundTrips, sampled...)
		}
		return nil
	})
	return figures{linkUse: c.link.use(goodputs), standingQueue: milliseconds(roundTrips.Percentile(50))}, err
}
