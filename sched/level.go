package sched

import "github.com/weir-shaper/weir/shaper"

// Level returns what waits in a class's bucket. Unlike [Scheduler.Stats] it is
// cheap enough to ask for each packet.
func (s *Scheduler) Level(class int) shaper.Load {
	m := &s.classes[class].meter
	return m.Received.Minus(m.Sent).Minus(m.Dropped)
}

// Rate returns the link's rate in force.
func (s *Scheduler) Rate() shaper.Rate { return s.link.leak.Rate() }

// Class returns a class's description in force.
func (s *Scheduler) Class(class int) Class { return s.classes[class].Class }
