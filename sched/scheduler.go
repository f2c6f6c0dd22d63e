package sched

import (
	"cmp"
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

// Scheduler shapes one direction of a link. It is not safe for concurrent use.
type Scheduler struct {
	classes []class
	// backlogged lists the classes that hold packets, in order of service.
	backlogged []*class
	link       shaper.Leak
	// overdraft is how far the link's clock may run ahead of the time.
	overdraft time.Duration
	pace      Pace
}

// New returns a scheduler with empty buckets, which cuts and releases packets
// through the pool. No rate may be zero.
func New(config Config, pool *packet.Pool) *Scheduler {
	s := &Scheduler{
		classes:    make([]class, len(config.Classes)),
		backlogged: make([]*class, 0, len(config.Classes)),
		link:       shaper.NewLeak(config.Rate),
	}
	for i, c := range config.Classes {
		s.classes[i] = class{
			leak:  shaper.NewLeak(c.Rate),
			queue: shaper.NewFIFO(pool, c.Bucket, c.Overflow),
			piece: c.Rate.Over(shaper.Quantum),
			rank:  c.Priority*len(config.Classes) + i,
			meter: newMeter(),
		}
	}
	return s
}

// SetPace changes the pace for every packet that has yet to leave.
func (s *Scheduler) SetPace(pace Pace) { s.pace = pace }

// Stats returns the statistics of the class with that index in the configuration.
func (s *Scheduler) Stats(class int) Stats { return s.classes[class].meter.read() }

// Empty reports whether no class holds a packet.
func (s *Scheduler) Empty() bool { return len(s.backlogged) == 0 }

// Enqueue puts a parsed packet into a class's bucket, and takes ownership of it.
func (s *Scheduler) Enqueue(now time.Duration, class int, p *packet.Packet) {
	c := &s.classes[class]
	p.Arrived = now
	c.meter.Received = c.meter.Received.Plus(shaper.LoadOf(p))
	if c.queue.Empty() {
		s.addBacklogged(c)
		c.leak.IdleUntil(now)
		if c.leak.Due() <= now {
			c.meter.Dropped = c.meter.Dropped.Plus(c.queue.PushIdle(p, c.piece))
			return
		}
	}
	c.meter.Dropped = c.meter.Dropped.Plus(c.queue.Push(p))
}

func (s *Scheduler) addBacklogged(c *class) {
	place, _ := slices.BinarySearchFunc(s.backlogged, c.rank, func(other *class, rank int) int {
		return cmp.Compare(other.rank, rank)
	})
	s.backlogged = slices.Insert(s.backlogged, place, c)
}

// Dequeue returns a packet that is due, which the caller then owns. When there
// is none it returns the time at which one will be, or [shaper.Never].
func (s *Scheduler) Dequeue(now time.Duration) (p *packet.Packet, wakeAt time.Duration) {
	wakeAt = shaper.Never
	for place, c := range s.backlogged {
		due := s.due(c)
		if due <= now {
			return s.send(now, place), now
		}
		c.heldByLink = c.heldByLink || s.link.Ideal()-s.overdraft > max(now, c.leak.Due())
		wakeAt = min(wakeAt, due)
	}
	return nil, wakeAt
}

// NextExact returns the next departure whose exact time matters, or
// [shaper.Never]: that of a constant-rate class with a backlog.
func (s *Scheduler) NextExact() time.Duration {
	next := shaper.Never
	for _, c := range s.backlogged {
		next = min(next, s.due(c))
	}
	return next
}

func (s *Scheduler) due(c *class) time.Duration {
	switch s.pace {
	case Shaped:
		return max(c.leak.Due(), s.link.Due()-s.overdraft)
	case LinkSpeed:
		return s.link.Due()
	default:
		return 0
	}
}

func (s *Scheduler) send(now time.Duration, place int) *packet.Packet {
	c := s.backlogged[place]
	piece := c.piece
	if s.pace == Unlimited {
		piece = shaper.Size{Packets: math.MaxInt64}
	}
	p := c.queue.Pop(piece)
	load := shaper.LoadOf(p)
	c.meter.countSent(load, now-p.Arrived)
	if s.pace == Shaped {
		var patience time.Duration
		if c.heldByLink {
			patience, c.heldByLink = s.overdraft, false
		}
		s.link.IdleUntil(s.firstReady())
		c.meter.Forfeited += c.leak.Send(now, load, patience)
	}
	s.link.Send(now, load, 0)
	if linkTime := s.link.Rate().Time(load) + 1; linkTime > c.longest {
		s.overdraft += linkTime - c.longest
		c.longest = linkTime
	}
	if c.queue.Empty() {
		s.backlogged = slices.Delete(s.backlogged, place, place+1)
	}
	return p
}

// firstReady returns since when some class has had a packet for the link.
func (s *Scheduler) firstReady() time.Duration {
	ready := shaper.Never
	for _, c := range s.backlogged {
		ready = min(ready, c.leak.Ideal())
	}
	return ready
}
