package sched

import (
	"time"

	"github.com/weir-shaper/weir/shaper"
)

// PacketMemory is about what a waiting packet takes beyond its own bytes.
const PacketMemory shaper.Bytes = 160

type memoryLimit struct {
	bytes    int64
	yielding []*class
}

// LimitMemory bounds what the pool's packets take, which for small packets is
// several times what buckets count. The excess overflows from the fullest of the
// fair and calls queues for which yields, by class, is true. Call it again
// after [Scheduler.Reload].
func (s *Scheduler) LimitMemory(most shaper.Bytes, yields []bool) {
	s.memory = memoryLimit{bytes: int64(most)}
	for i, c := range s.classes[:len(yields)] {
		if yields[i] && c.fifo == nil {
			s.memory.yielding = append(s.memory.yielding, c)
		}
	}
}

func (s *Scheduler) relieve(now time.Duration) {
	for s.pool.Held() > s.memory.bytes {
		var fullest *class
		var most shaper.Bytes
		for _, c := range s.memory.yielding {
			queued := c.meter.queued()
			if memory := queued.Bytes + shaper.Bytes(queued.Packets)*PacketMemory; memory > most {
				fullest, most = c, memory
			}
		}
		if fullest == nil || !fullest.relieve(now) {
			return
		}
		s.noteReady(fullest)
	}
}

func (c *class) relieve(now time.Duration) bool {
	if c.calls != nil {
		return c.calls.Relieve(now)
	}
	return c.hosts != nil && c.hosts.Relieve(now)
}
