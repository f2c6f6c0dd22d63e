package sched

import (
	"math"
	"slices"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Pace is how much of its configuration a scheduler applies. The faster ones
// empty the buckets in order when the shaper stops.
type Pace uint8

// The paces, slowest first.
const (
	Shaped    Pace = iota // every limit holds
	LinkSpeed             // only the link's rate holds
	Unlimited             // every packet is due at once
)

const (
	// sweepHosts is how many hosts of one class a call of Age looks at.
	sweepHosts = 256
	// On a fully reserved link, a class of low priority can wait for many
	// packets of the others. It makes up a wait of up to the sum of these.
	longestWait, waitOverdrafts = time.Second, 32
)

// Scheduler shapes one direction of a link. It is not safe for concurrent use.
type Scheduler struct {
	pool    *packet.Pool
	classes []*class
	// backlogged lists the classes that hold packets, in order of service.
	backlogged []*class
	aged       int // the class that was swept last
	onDrop     func(*packet.Packet)
	link       link
	memory     memoryLimit
	// bursts is the link time that the classes' saved credit can take at once.
	bursts time.Duration
	// stalled is when the caller last came too late for the time to be repaid.
	stalled time.Duration
	// deferred is how long calls have kept a fair queue from its reservation.
	deferred time.Duration
	// movesPaid is when the work of moving flows will be within its budget.
	movesPaid   time.Duration
	moving      packet.Queue
	pace        Pace
	hasConstant bool // some class sends on its own clock
}

// New returns a scheduler with empty buckets, which cuts and releases packets
// through the pool. No rate may be zero.
func New(config Config, pool *packet.Pool) *Scheduler {
	s := &Scheduler{pool: pool, memory: memoryLimit{bytes: math.MaxInt64}}
	s.Reload(0, config, nil)
	return s
}

// SetPace speeds the scheduler up, for good.
func (s *Scheduler) SetPace(pace Pace) {
	if s.pace = max(s.pace, pace); s.pace == Shaped {
		return
	}
	for _, c := range s.classes {
		if c.hosts != nil {
			c.hosts.Lift()
		}
	}
}

// Stats returns the statistics of the class with that index in the configuration.
func (s *Scheduler) Stats(class int) Stats {
	c := s.classes[class]
	stats := c.meter.read()
	if c.hosts != nil {
		stats.Marked += c.hosts.Marked()
		stats.Hosts, stats.Queues = c.hosts.Tables()
	}
	if c.calls != nil {
		stats.Calls, stats.Queues = c.calls.Count(), c.calls.Table()
	}
	if keyed, ok := c.police.(*keyedPolice); ok {
		stats.Policers = keyed.keys.Use()
	}
	return stats
}

// Age forgets some idle hosts and flows. New ones do the same, so this only
// keeps their counts current.
func (s *Scheduler) Age(now time.Duration) {
	s.aged = (s.aged + 1) % len(s.classes)
	c := s.classes[s.aged]
	if c.hosts != nil {
		c.hosts.Age(now, sweepHosts)
	}
	if c.calls != nil {
		c.calls.Age(now, sweepHosts)
	}
	if keyed, ok := c.police.(*keyedPolice); ok {
		keyed.keys.Sweep(now, sweepHosts)
	}
}

// Empty reports whether no class holds a packet.
func (s *Scheduler) Empty() bool { return len(s.backlogged) == 0 }

// Enqueue gives a class a parsed packet of the given flow, and takes ownership of it.
func (s *Scheduler) Enqueue(now time.Duration, class int, flow *packet.Flow, p *packet.Packet) {
	p.Arrived = now
	c := s.classes[class]
	c.push(now, flow, p)
	if s.noteReady(c); s.pool.Held() > s.memory.bytes {
		s.relieve(now)
	}
}

// OnDrop sets a function that sees each packet as it is dropped.
func (s *Scheduler) OnDrop(see func(*packet.Packet)) {
	s.onDrop = see
	for _, c := range s.classes {
		c.onDrop = see
	}
}

// noteReady follows a change in a class's queue.
func (s *Scheduler) noteReady(c *class) {
	wasEmpty := c.ready == shaper.Never
	if c.ready = max(c.queue.Ready(), c.filled, c.allowed); wasEmpty != (c.ready == shaper.Never) {
		s.relist(c, wasEmpty)
	}
}

func (s *Scheduler) relist(c *class, wasEmpty bool) {
	place := 0
	for place < len(s.backlogged) && s.backlogged[place].rank < c.rank {
		place++
	}
	if wasEmpty {
		s.backlogged = slices.Insert(s.backlogged, place, c)
	} else {
		s.backlogged = slices.Delete(s.backlogged, place, place+1)
	}
}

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
