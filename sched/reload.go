package sched

import (
	"reflect"
	"slices"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Reload changes to another configuration, and drops no packet that waits, even
// from a bucket that has become too small for it. A class whose name stays keeps
// its counters and clocks. classOf is asked about each waiting packet, at least
// once: it returns the packet's class in the new configuration, and its flow.
func (s *Scheduler) Reload(now time.Duration, config Config, classOf func(*packet.Packet, *packet.Flow) int) {
	old, byName := s.classes, map[string]*class{}
	for _, c := range old {
		byName[c.Name] = c
	}
	s.classes = make([]*class, len(config.Classes))
	staying := map[*class]bool{} // with their queues
	for i := range config.Classes {
		described := &config.Classes[i]
		c := byName[described.Name]
		if delete(byName, described.Name); c == nil {
			c = &class{pool: s.pool, link: &s.link, onDrop: s.onDrop, meter: newMeter()}
			c.drop = c.dropped
		}
		s.classes[i], staying[c] = c, c.queue != nil && c.keepsQueue(described)
	}

	var flow packet.Flow
	for _, c := range old {
		c.queue.Sift(now, func(p *packet.Packet) bool {
			if to := classOf(p, &flow); staying[c] && s.classes[to] == c {
				return false
			}
			c.meter.Received = c.meter.Received.Minus(shaper.LoadOf(p))
			return true
		}, &s.moving)
		if !staying[c] {
			c.retireQueue()
		}
	}
	for i, c := range s.classes {
		if police := config.Classes[i].Police; !reflect.DeepEqual(police, c.Police) {
			c.police = newPolice(police)
		}
	}
	s.Retune(now, config)
	for !s.moving.Empty() {
		p := s.moving.Pop()
		s.classes[classOf(p, &flow)].adopt(now, &flow, p)
	}

	s.backlogged = slices.Grow(s.backlogged[:0], len(s.classes))
	for _, c := range s.classes {
		c.queue.Shield(now)
		c.ready = shaper.Never
		s.noteReady(c)
	}
	s.SetPace(s.pace)
}

// Retune changes rates and sizes, as when the link's speed moves. In all else,
// and in its policers, the configuration must be the same as before. Retune
// allocates nothing, and a bucket that has shrunk overflows as usual.
func (s *Scheduler) Retune(now time.Duration, config Config) {
	slower := s.link.leak.Rate().PerSecond() / config.Rate.PerSecond()
	s.link.tune(now, config)
	s.bursts, s.link.overdraft, s.hasConstant = 0, 0, false
	for i, c := range s.classes {
		c.tune(now, &config.Classes[i], config.Download)
		c.rank, c.longest = c.Priority*len(s.classes)+i, time.Duration(float64(c.longest)*slower)
		s.link.overdraft, s.hasConstant = s.link.overdraft+c.longest, s.hasConstant || c.constant
		s.bursts += config.Rate.Time(shaper.Load{Bytes: c.Burst.Bytes + shaper.Bytes(c.Burst.Packets)*shaper.FullPacket})
	}
}

// keepsQueue reports whether the class's queue can serve as the described one's.
// Hosts' clocks may be far ahead at a rate that no longer holds.
func (c *class) keepsQueue(described *Class) bool {
	return c.Fair == described.Fair && c.Calls == described.Calls && reflect.DeepEqual(c.PerHost, described.PerHost)
}

// retireQueue lets go of a queue that is empty.
func (c *class) retireQueue() {
	if c.calls != nil {
		c.calls.Close()
	}
	if c.hosts != nil {
		c.meter.Marked += c.hosts.Marked()
	}
	c.queue, c.fifo, c.hosts, c.calls = nil, nil, nil, nil
}

func (c *class) adopt(now time.Duration, flow *packet.Flow, p *packet.Packet) {
	c.meter.Received = c.meter.Received.Plus(shaper.LoadOf(p))
	if c.SetDSCP != nil {
		p.SetDSCP(*c.SetDSCP)
	}
	c.queue.Adopt(now, flow, p)
}
