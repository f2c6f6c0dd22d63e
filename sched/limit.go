package sched

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Lease replaces a class's [Class.Limit] for a time. It ends by the scheduler's
// clock, whatever becomes of the one who gave it. Its rates are in bits a second.
type Lease struct {
	// Rate holds until Lapses, and Fallback from Restored on. Between the two the
	// lower one holds, so that those who share a limit all give before any takes.
	Rate, Fallback   shaper.Rate
	Lapses, Restored time.Duration
}

// At returns the rate in force at a time.
func (l Lease) At(now time.Duration) shaper.Rate {
	if now >= l.Restored || now >= l.Lapses && l.Fallback.PerSecond() < l.Rate.PerSecond() {
		return l.Fallback
	}
	return l.Rate
}

// LimitUse is what a class has made of its limit so far.
type LimitUse struct {
	Received, Sent shaper.Bytes
	// Unused is the time in which the limit would have let more through.
	Unused time.Duration
}

// limit is the clock of a class's hard limit.
type limit struct {
	leak   shaper.Leak
	lease  Lease
	unused time.Duration
}

// SetLease puts a lease in force for a class that has a limit. It outlasts
// [Scheduler.Retune] and [Scheduler.Reload].
func (s *Scheduler) SetLease(now time.Duration, class int, lease Lease) {
	c := s.classes[class]
	c.followLease(now)
	c.limit.lease = lease
	c.followLease(now)
	c.tuneQueue()
	s.noteReady(c)
}

// LimitUse returns the counters of a class that has a limit.
func (s *Scheduler) LimitUse(now time.Duration, class int) LimitUse {
	c := s.classes[class]
	open := now - c.limit.leak.Ideal()
	if c.ready != shaper.Never {
		open -= shaper.MaxCatchUp
	}
	return LimitUse{Received: c.meter.Received.Bytes, Sent: c.meter.Sent.Bytes, Unused: c.limit.unused + max(0, open)}
}

// tuneLimit follows the class's description. Without a lease, that is the limit.
func (c *class) tuneLimit(now time.Duration) {
	switch {
	case c.Limit.IsZero():
		c.limit, c.allowed = nil, 0
	case c.limit == nil:
		c.limit = &limit{leak: shaper.NewLeak(c.Limit, shaper.Size{}), lease: Lease{Fallback: c.Limit}}
	case c.limit.lease.Rate.IsZero():
		c.limit.lease.Fallback = c.Limit
		c.limit.leak.Set(now, c.Limit, shaper.Size{})
		c.allowed = c.limit.due()
	}
}

// followLease moves the clock and the queue to the rate in force.
func (c *class) followLease(now time.Duration) {
	l := c.limit
	if rate := l.lease.At(now); rate != l.leak.Rate() {
		l.leak.Set(now, rate, shaper.Size{})
		c.tuneQueue()
	}
	c.allowed = l.due()
}

// due returns when the next packet may leave. A wait that reaches past the
// lease's end is shortened by a higher fallback.
func (l *limit) due() time.Duration {
	due, rise := l.leak.Ideal(), l.lease.Fallback.PerSecond()/l.leak.Rate().PerSecond()
	if due <= l.lease.Restored || rise <= 1 {
		return due
	}
	return l.lease.Restored + time.Duration(float64(due-l.lease.Restored)/rise)
}

// popLimited takes the next packet, and charges it to the limit.
func (c *class) popLimited(now time.Duration) *packet.Packet {
	l := c.limit
	if l.lease.Restored <= now {
		c.followLease(l.lease.Restored)
	}
	c.followLease(now)
	before, ready := l.leak.Ideal(), max(c.queue.Ready(), c.filled)
	p := c.queue.Pop(now, c.piece)
	cost, _ := l.leak.Charge(now, ready, shaper.LoadOf(p), 0)
	l.unused += l.leak.Ideal() - before - cost
	c.allowed = l.due()
	return p
}

// slowdown returns the share of a rate that another one leaves, in full packets.
func slowdown(rate, by shaper.Rate) float64 {
	full := shaper.Load{Packets: 1, Bytes: shaper.FullPacket}
	return min(1, float64(rate.Time(full))/float64(by.Time(full)))
}

// limitedBucket returns a bucket that drains as soon under the limit as the
// class's own does at its rate. A lease under the fallback shrinks it no
// further: that is the lease of an idle class, whose first burst must find room.
func (c *class) limitedBucket() shaper.Size {
	const leastPackets = 2
	size := c.Bucket
	if c.limit == nil || c.Prefill > 0 {
		return size
	}
	scale := max(slowdown(c.Rate, c.limit.leak.Rate()), slowdown(c.Rate, c.limit.lease.Fallback))
	size.Packets = max(int64(float64(size.Packets)*scale), min(size.Packets, leastPackets))
	size.Bytes = max(shaper.Bytes(float64(size.Bytes)*scale), min(size.Bytes, leastPackets*shaper.FullPacket))
	return size
}
