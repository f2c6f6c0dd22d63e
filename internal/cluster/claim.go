package cluster

import (
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// claim is a gateway's side of one limit. It reads no clock and sends nothing.
type claim struct {
	config.ClusterLimit
	expected int // gateways
	lease    sched.Lease
	demand   demand
	want     float64
	latest   grant
}

// request is what a gateway tells the server. Rates are in bits a second.
type request struct {
	limit    config.ClusterLimit
	expected int
	// using is the share in force, and held the most that it may become without an answer.
	want, using, held float64
}

// grant is the server's answer.
type grant struct {
	share, limit float64
	gateways     int
}

// newClaim starts with a trickle, since the others may be using all of the limit.
func newClaim(now time.Duration, limit config.ClusterLimit, expected int, use sched.LimitUse) *claim {
	c := &claim{ClusterLimit: limit, expected: expected, demand: demand{at: now, use: use}}
	c.accept(now, grant{limit: limit.Rate.PerSecond()})
	return c
}

// fallback allows for a lower rate, or more gateways, than the file has.
func (c *claim) fallback() float64 {
	return min(c.Rate.PerSecond(), c.latest.limit) / float64(max(c.expected, c.latest.gateways))
}

// change follows a reload.
func (c *claim) change(limit config.ClusterLimit, expected int) {
	if c.latest.limit == c.Rate.PerSecond() {
		c.latest.limit = limit.Rate.PerSecond()
	}
	c.ClusterLimit, c.expected = limit, expected
	c.lease.Fallback = shaper.BitsPerSecond(c.fallback())
	c.lease.Rate = shaper.BitsPerSecond(min(c.lease.Rate.PerSecond(), limit.Rate.PerSecond()))
}

func (c *claim) ask(now time.Duration, use sched.LimitUse) request {
	using := c.lease.At(now).PerSecond()
	c.want = min(c.demand.update(now, use, using, c.fallback()), c.Rate.PerSecond())
	return request{c.ClusterLimit, c.expected, c.want, using, max(using, c.lease.At(now+leaseTime).PerSecond())}
}

// accept takes the answer to a request that was made at the given time.
func (c *claim) accept(asked time.Duration, g grant) {
	c.latest = g
	c.lease = sched.Lease{
		Rate: shaper.BitsPerSecond(max(g.share, trickle*c.fallback())), Fallback: shaper.BitsPerSecond(c.fallback()),
		Lapses: asked + leaseTime, Restored: asked + 2*leaseTime,
	}
}

func (c *claim) status(now time.Duration) control.Share {
	return control.Share{
		Class: c.Class, Direction: c.Direction, LimitBPS: c.latest.limit, Gateways: c.latest.gateways,
		ShareBPS: c.lease.At(now).PerSecond(), DemandBPS: c.want, FallbackBPS: c.lease.Fallback.PerSecond(),
		OnFallback: now >= c.lease.Lapses,
	}
}
