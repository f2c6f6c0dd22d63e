package sched

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/weir-shaper/weir/packet/table"
	"github.com/weir-shaper/weir/shaper"
)

// Stats is what a class has done since it was made. Received is always the sum
// of Sent, Dropped and Queued.
type Stats struct {
	Received, Sent, Dropped, Queued shaper.Load
	// Drops is the dropped packets by cause.
	Drops [shaper.Causes]int64
	// Marked is the packets that got an ECN mark instead of being dropped.
	Marked int64
	// Underruns is how often a bucket with a prefill ran dry before more came.
	Underruns int64
	// The tables of the class: of hosts, of flows with a queue of their own, and
	// of policers. One that it does not have is zero.
	Hosts, Queues, Policers table.Use
	Calls                   shaper.CallCount
	// Forfeited is the caller's lateness that was too long to repay.
	Forfeited time.Duration
	Delay     Delay
	Delays    Histogram
}

// Delay sums up how long the sent packets waited. Percentiles are within 1%.
type Delay struct{ P50, P99, Max time.Duration }

// longestCountedDelay bounds the histogram; the maximum is kept exactly.
const longestCountedDelay = time.Hour

// meter collects a class's statistics.
type meter struct {
	Stats
	microseconds *hdrhistogram.Histogram
	// run is the latest packets, as long as they waited within the same microsecond.
	run struct {
		from, sum time.Duration
		packets   int64
	}
}

func newMeter() meter {
	return meter{microseconds: hdrhistogram.New(1, longestCountedDelay.Microseconds(), 2)}
}

func (m *meter) countSent(load shaper.Load, delay time.Duration) {
	m.Sent = m.Sent.Plus(load)
	m.Delay.Max = max(m.Delay.Max, delay)
	if uint64(delay-m.run.from) >= uint64(time.Microsecond) {
		m.endRun()
		m.run.from = delay - delay%time.Microsecond
	}
	m.run.packets, m.run.sum = m.run.packets+load.Packets, m.run.sum+delay*time.Duration(load.Packets)
}

func (m *meter) endRun() {
	m.Delays.Add(m.run.from+1, m.run.packets, m.run.sum)
	// The value is in range, so this cannot fail.
	_ = m.microseconds.RecordValues(min(max(m.run.from, 0), longestCountedDelay).Microseconds(), m.run.packets)
	m.run.packets, m.run.sum = 0, 0
}

func (m *meter) queued() shaper.Load { return m.Received.Minus(m.Sent).Minus(m.Dropped) }

func (m *meter) read() Stats {
	m.endRun()
	s := m.Stats
	s.Queued = m.queued()
	percentile := func(p float64) time.Duration {
		return min(time.Duration(m.microseconds.ValueAtPercentile(p))*time.Microsecond, s.Delay.Max)
	}
	s.Delay.P50, s.Delay.P99 = percentile(50), percentile(99)
	return s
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

// Level returns what waits in a class's bucket. Unlike [Scheduler.Stats] it is
// cheap enough to ask for each packet.
func (s *Scheduler) Level(class int) shaper.Load { return s.classes[class].meter.queued() }

// Rate returns the link's rate in force.
func (s *Scheduler) Rate() shaper.Rate { return s.link.leak.Rate() }

// Class returns a class's description in force.
func (s *Scheduler) Class(class int) Class { return s.classes[class].Class }

// Totals returns what all classes have received and sent. It is as cheap as
// [Scheduler.Level]. A reload that removes a class takes its part away.
func (s *Scheduler) Totals() (received, sent shaper.Load) {
	for _, c := range s.classes {
		received, sent = received.Plus(c.meter.Received), sent.Plus(c.meter.Sent)
	}
	return received, sent
}
