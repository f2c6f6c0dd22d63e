package main

import (
	"context"
	"net/netip"

	"github.com/weir-shaper/weir/internal/lab"
)

const loneShare = "share of the host with 1 flow, %"

// How a host with one transfer fares against a host with many, behind NAT.
func init() {
	for _, k := range links() {
		for _, download := range []bool{false, true} {
			k.register("fair", contest{
				download: download,
				hosts:    append([]netip.Addr{lab.Client4.Next()}, fromClient(crowdFlows)...),
				metrics:  []metric{{loneShare, both(atLeast(45), atMost(55))}, {name: linkUse}},
				measure:  measureShares,
			})
		}
	}
}

func measureShares(ctx context.Context, c crowded) (figures, error) {
	goodputs, err := c.crowd.Goodput(func() error { return pause(ctx, c.duration) })
	return figures{loneShare: 100 * float64(goodputs[0]/total(goodputs)), linkUse: c.link.use(goodputs)}, err
}
