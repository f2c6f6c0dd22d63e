package daemon

import (
	"github.com/weir-shaper/weir/internal/autorate"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/shaper"
)

// movingLane is a lane as the mover sees it. Without a lane, the direction is not shaped.
type movingLane struct {
	*lane
	link *config.Link
	rate float64 // in force, in bits a second

	counted shaper.Load // by the scheduler, at the last look
	bits    float64
}

// adopt follows the loop to another link, and keeps the rate if that moves.
func (l *movingLane) adopt(link *config.Link) {
	wanted := l.rate
	l.link, l.rate = link, link.Schedule.Rate.PerSecond()
	l.noteRate(l.rate)
	l.counted = l.count()
	l.move(wanted)
}

func (l *movingLane) bounds() autorate.Range {
	if moving := l.link.Moving; moving != nil {
		return autorate.Range{Min: moving.Min.PerSecond(), Max: moving.Max.PerSecond()}
	}
	return autorate.Range{Min: l.rate, Max: l.rate}
}

// count returns the scheduler's total on the link's side.
func (l *movingLane) count() shaper.Load {
	var received, sent shaper.Load
	l.loop.Do(func(s *loop.State) { received, sent = s.Engine.Scheduler.Totals() })
	if l.download {
		return received
	}
	return sent
}

// crossed returns the bits that have been on the wire so far.
func (l *movingLane) crossed() float64 {
	if l.link == nil {
		return 0
	}
	total := l.count()
	if more := total.Minus(l.counted); more.Packets > 0 && more.Bytes > 0 {
		l.bits += 8 * float64(more.Packets) * float64(l.link.Schedule.Overhead.OnWire(more.Bytes/shaper.Bytes(more.Packets)))
	}
	l.counted = total
	return l.bits
}

// move gives the loop the schedule for a rate, unless a reload has come between.
func (l *movingLane) move(bitsPerSecond float64) {
	if l.link == nil || l.link.Moving == nil {
		return
	}
	schedule := l.link.Moving.At(bitsPerSecond)
	if schedule.Rate.PerSecond() == l.rate {
		return
	}
	l.rate = schedule.Rate.PerSecond()
	l.noteRate(l.rate)
	l.doUnder(l.link, func(s *loop.State) { s.Engine.Scheduler.Retune(loop.Now(), schedule) })
}
