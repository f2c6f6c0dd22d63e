package sched

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Dequeue returns a packet that is due, which the caller then owns. When there
// is none it returns the time at which one will be, or [shaper.Never].
func (s *Scheduler) Dequeue(now time.Duration) (p *packet.Packet, wakeAt time.Duration) {
	if s.pace != Shaped {
		return s.drain(now)
	}
	if len(s.backlogged) != 1 || s.backlogged[0].constant {
		return s.dequeueAmong(now)
	}
	// The usual case: one class, with nobody to contend with.
	c := s.backlogged[0]
	wanted := c.idealDue()
	if due := max(wanted, s.link.free()); due > now {
		return nil, due
	}
	s.deferred, c.lead = 0, 0
	return s.send(now, c, c.reserved.Ideal() > now, wanted), now
}

func (s *Scheduler) dequeueAmong(now time.Duration) (p *packet.Packet, wakeAt time.Duration) {
	var best contenders
	free, wakeAt := s.link.free(), shaper.Never
	for _, c := range s.backlogged {
		due := c.due()
		if c.constant {
			overdrawn := s.link.overdrawnUntil()
			if max(due, overdrawn) <= now {
				return s.send(now, c, false, s.wanted()), now
			}
			c.heldByLink = c.heldByLink || overdrawn > max(now, due)
			wakeAt = min(wakeAt, max(due, overdrawn))
			continue
		}
		if due = max(due, free); due > now {
			wakeAt = min(wakeAt, due)
		} else {
			best.offer(now, c)
		}
	}
	if best == (contenders{}) {
		return nil, wakeAt
	}
	c := s.choose(now, &best)
	borrowed := c.reserved.Ideal() > now
	if borrowed {
		s.levelWith(c)
	}
	return s.send(now, c, borrowed, s.wanted()), now
}

// levelWith measures the leads of a borrower's peers from its own. One that has
// borrowed less because it could not has saved nothing by that.
func (s *Scheduler) levelWith(borrower *class) {
	lead := borrower.lead
	for _, c := range s.backlogged {
		if c.Priority == borrower.Priority {
			c.lead = max(0, c.lead-lead)
		}
	}
}

// NextExact returns the next departure whose exact time matters, or
// [shaper.Never]: that of a constant-rate class with a backlog.
func (s *Scheduler) NextExact() time.Duration {
	next := shaper.Never
	if !s.hasConstant || s.pace != Shaped {
		return next
	}
	for _, c := range s.backlogged {
		if c.constant && c.PerHost == nil {
			next = min(next, max(c.due(), s.link.overdrawnUntil()))
		}
	}
	return next
}

// HoldsAllAt reports whether any packet that arrived now would have to wait for the link.
func (s *Scheduler) HoldsAllAt(now time.Duration) bool { return !s.hasConstant && s.link.free() > now }

// wanted returns when the first class had a packet for the link, which stood idle until then.
func (s *Scheduler) wanted() time.Duration {
	first := shaper.Never
	for _, c := range s.backlogged {
		first = min(first, c.idealDue())
	}
	return first
}

func (s *Scheduler) send(now time.Duration, c *class, borrowed bool, wanted time.Duration) *packet.Packet {
	if now-max(wanted, s.link.leak.Ideal()) > shaper.MaxCatchUp {
		s.stalled = now
	}
	var patience time.Duration
	switch {
	case !c.constant:
		patience = min(now-s.stalled, longestWait+s.bursts+waitOverdrafts*s.link.overdraft)
	case c.heldByLink:
		patience, c.heldByLink = s.link.overdraft, false
	}
	var p *packet.Packet
	if c.limit == nil {
		p = c.queue.Pop(now, c.piece)
	} else {
		p = c.popLimited(now)
	}
	load := shaper.LoadOf(p)
	if cost := s.link.send(now, wanted, c.charge(now, p, load, borrowed, patience)) + 1; cost > c.longest {
		s.link.overdraft += cost - c.longest
		c.longest = cost
	}
	c.meter.countSent(load, now-p.Arrived)
	s.noteReady(c)
	return p
}

func (s *Scheduler) drain(now time.Duration) (*packet.Packet, time.Duration) {
	switch free := s.link.free(); {
	case s.Empty():
		return nil, shaper.Never
	case s.pace == LinkSpeed && free > now:
		return nil, free
	}
	c, piece := s.backlogged[0], shaper.Size{Packets: math.MaxInt64}
	if s.pace == LinkSpeed {
		piece = s.link.leak.Rate().Over(shaper.Quantum)
	}
	p := c.queue.Pop(now, piece)
	s.link.send(now, p.Arrived, s.link.overhead.LoadOf(p))
	c.meter.countSent(shaper.LoadOf(p), now-p.Arrived)
	s.noteReady(c)
	return p, now
}
