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
