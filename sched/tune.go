package sched

import (
	"cmp"
	"time"

	"github.com/weir-shaper/weir/shaper"
)

// tune applies a description to the class's clocks and queue.
func (c *class) tune(now time.Duration, config *Class, download bool) {
	c.Class, c.borrows, c.chargesDrops = *config, !config.Ceil.IsZero(), download && config.Fair
	c.constant = !c.borrows && config.Burst == shaper.Size{}
	c.filled = min(c.filled, now+config.Prefill)
	c.reserved.Set(now, config.Rate, config.Burst)
	c.capped = c.borrows && (config.Ceil != c.link.leak.Rate() || !config.CeilOnWire)
	if c.borrows {
		c.ceiling.Set(now, config.Ceil, config.Burst)
	}
	c.tuneLimit(now)
	c.tuneQueue()
}

// tuneQueue fits the queue to the most that the class may send.
func (c *class) tuneQueue() {
	fastest := cmp.Or(c.Ceil, c.Rate)
	if c.limit != nil && slowdown(fastest, c.limit.leak.Rate()) < 1 {
		fastest = c.limit.leak.Rate()
	}
	c.piece = fastest.Over(shaper.Quantum)
	switch {
	case c.Calls:
		c.tuneCalls(fastest)
	case c.Fair || c.PerHost != nil:
		c.tuneHosts(fastest)
	case c.fifo == nil:
		c.fifo = shaper.NewFIFO(c.pool, c.limitedBucket(), c.Overflow, c.drop)
		c.queue = c.fifo
	default:
		c.fifo.Resize(c.limitedBucket(), c.Overflow)
	}
}

func (c *class) tuneCalls(fastest shaper.Rate) {
	config := shaper.CallsConfig{
		Capacity: c.Bucket, Overflow: c.Overflow, Admission: &c.link.admission,
		Rate: shaper.BitsPerSecond(c.link.onWire(fastest, c.CeilOnWire || c.RateOnWire && !c.borrows)),
	}
	if c.calls != nil {
		c.calls.Resize(config)
		return
	}
	c.calls = shaper.NewCalls(c.pool, config, c.drop)
	c.queue = c.calls
}

func (c *class) tuneHosts(fastest shaper.Rate) {
	config := shaper.HostsConfig{
		Capacity: c.Bucket, Fair: c.Fair, PerHost: c.PerHost, Overflow: c.Overflow,
		Rate: fastest, Piece: c.piece, ChargeDrops: c.chargesDrops,
	}
	if c.hosts != nil {
		c.hosts.Resize(config)
		return
	}
	c.hosts = shaper.NewHosts(c.pool, config, c.drop)
	c.queue = c.hosts
}
