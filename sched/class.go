package sched

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// queue is where a class's packets wait.
type queue interface {
	Push(now time.Duration, flow *packet.Flow, p *packet.Packet)
	Pop(now time.Duration, piece shaper.Size) *packet.Packet
	Ready() time.Duration
	Withdraw(now time.Duration, flow *packet.Flow, stream packet.Tag, to *packet.Queue) (work int)
	Sift(now time.Duration, wanted func(*packet.Packet) bool, to *packet.Queue)
	Adopt(now time.Duration, flow *packet.Flow, p *packet.Packet)
	Shield(now time.Duration)
}

// class is the state of one class.
type class struct {
	Class
	pool   *packet.Pool
	link   *link
	police police
	queue  queue
	fifo   *shaper.FIFO  // the queue, if it is one
	hosts  *shaper.Hosts // or this
	calls  *shaper.Calls // or this
	onDrop func(*packet.Packet)
	drop   shaper.Drop
	piece  shaper.Size // the most that leaves at once
	rank   int         // place in the order of service

	reserved, ceiling shaper.Leak
	borrows, constant bool
	// capped is false where the ceiling is the link, whose clock does for both.
	capped bool
	// ready is since or from when the class has a packet to send.
	ready time.Duration
	// filled is when the prefill ends.
	filled time.Duration
	// allowed is when the limit, if there is one, lets the next packet go.
	allowed time.Duration
	limit   *limit
	// lead is how much more than its peers the class has borrowed, in time at its rate.
	lead time.Duration
	// longest is the link time of the largest piece sent so far.
	longest time.Duration
	// heldByLink says that the link's debt makes the next packet late, not the caller.
	heldByLink bool

	chargesDrops bool
	debt         debt
	meter        meter
}

// push polices a packet and queues what passes.
func (c *class) push(now time.Duration, flow *packet.Flow, p *packet.Packet) {
	c.meter.Received = c.meter.Received.Plus(shaper.LoadOf(p))
	if c.police != nil {
		if p = shaper.KeepSegments(c.pool, p, c.police.admit(now, flow, p), c.drop, shaper.Policed); p == nil {
			return
		}
	}
	if c.SetDSCP != nil {
		p.SetDSCP(*c.SetDSCP)
	}
	idle := c.ready == shaper.Never && c.reserved.Due() <= now
	if idle && c.Prefill > 0 {
		if c.filled > 0 {
			c.meter.Underruns++
		}
		c.filled = now + c.Prefill
	}
	if idle && c.Prefill == 0 && c.fifo != nil {
		c.fifo.PushIdle(now, p, c.piece)
	} else {
		c.queue.Push(now, flow, p)
	}
}

func (c *class) dropped(p *packet.Packet, cause shaper.Cause) {
	load := shaper.LoadOf(p)
	c.meter.Dropped = c.meter.Dropped.Plus(load)
	c.meter.Drops[cause] += load.Packets
	if c.chargesDrops && cause != shaper.Policed {
		c.debt.add(c.link.overhead.LoadOf(p).Bytes, cause)
	}
	if c.onDrop != nil {
		c.onDrop(p)
	}
	c.pool.Release(p)
}

// due returns when the class's own limits let it send.
func (c *class) due() time.Duration {
	if c.constant {
		return max(c.ready, c.reserved.Due())
	}
	// The link spaces these out; they must be able to use a gap when it comes.
	return c.idealDue()
}

// overdue reports whether a class with a plain rate has fallen behind by more
// than one packet of each class. In small packets such a rate costs more of the
// link than was set aside for it, and the link's shares must give way.
func (c *class) overdue(now time.Duration) bool {
	return !c.RateOnWire && max(c.ready, c.reserved.Ideal())+c.link.overdraft < now
}

// idealDue is due, had no packet been late.
func (c *class) idealDue() time.Duration {
	if c.borrows {
		return max(c.ready, c.ceiling.Ideal())
	}
	return max(c.ready, c.reserved.Ideal())
}

// charge books a packet that leaves now, and what it repays of the class's
// debt, to the class's clocks. It returns the load for the link.
func (c *class) charge(now time.Duration, p *packet.Packet, counted shaper.Load, borrowed bool, patience time.Duration) (wire shaper.Load) {
	wire = c.link.overhead.LoadOf(p)
	if c.CountPayload {
		counted.Bytes = shaper.Bytes(max(p.UDPPayload(), p.Segments()))
	}
	if c.chargesDrops {
		repaid := c.debt.repay(wire.Bytes)
		counted.Bytes, wire.Bytes = counted.Bytes+repaid, wire.Bytes+repaid
	}
	atRate, atCeil := counted, counted
	if c.RateOnWire {
		atRate = wire
	}
	if c.CeilOnWire {
		atCeil = wire
	}
	if borrowed {
		c.lead += c.Rate.Time(atRate)
		patience = c.link.overdraft // what is lent to others is not owed
	} else {
		c.meter.Forfeited += c.reserved.Send(now, c.ready, atRate, patience)
	}
	if c.capped {
		c.ceiling.Send(now, c.ready, atCeil, patience)
	}
	return wire
}
