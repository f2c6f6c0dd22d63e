package sched

import "github.com/weir-shaper/weir/shaper"

// Totals returns what all classes have received and sent. It is as cheap as
// [Scheduler.Level]. A reload that removes a class takes its part away.
func (s *Scheduler) Totals() (received, sent shaper.Load) {
	for _, c := range s.classes {
		received, sent = received.Plus(c.meter.Received), sent.Plus(c.meter.Sent)
	}
	return received, sent
}
