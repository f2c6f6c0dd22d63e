package loop

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

const (
	// shortestSleep keeps a fast link from spending its core on timers: packets
	// closer together than this leave in bunches. Where no class needs an exact
	// time, the bunches are a quantum long.
	shortestSleep = 50 * time.Microsecond
	// longestHold is how early a packet goes to a device that holds it.
	longestHold = 12 * time.Microsecond
	// The first rehearsal fetches the code; a few more train the branch predictor.
	rehearsals, rehearsalMargin = 4, 3 * time.Microsecond
)

// nextExact returns the next departure whose time matters, and how long before
// it to start spinning; zero for no spin.
func (l *Loop) nextExact(now time.Duration) (at, lead time.Duration) {
	if !l.state.Economy {
		lead = l.spinner.allowance(now)
	}
	return l.state.Engine.Scheduler.NextExact(), lead
}

// depart returns a packet to write at once, or else when one will be due.
func (l *Loop) depart(now time.Duration) (*packet.Packet, time.Duration) {
	at, lead := l.nextExact(now)
	if at <= now || at-now > lead {
		l.measureLead(now)
		return l.state.Engine.Dequeue(now)
	}
	// All work is done before the spin, so that only the write follows it.
	p, wakeAt := l.state.Engine.Dequeue(at)
	l.spinner.spent(now, at-now)
	l.state.Rested += at - now
	if p != nil && l.holder != nil {
		l.holder.HoldUntil(origin.Add(at))
		l.heldUntil = at
		at -= longestHold
	}
	if p != nil && l.spinFrom != 0 && at-now > lead/4 {
		now = l.rehearse(p, now, at)
	}
	l.measureLead(now)
	for now < at {
		now = Now()
	}
	return p, wakeAt
}

// rehearse warms the caches for writing p, as often as helps and time allows,
// and returns the time.
func (l *Loop) rehearse(p *packet.Packet, now, at time.Duration) time.Duration {
	for range rehearsals {
		began := now
		l.device.Rehearse(p)
		now = Now()
		l.measureLead(now)
		if at-now < now-began+rehearsalMargin {
			break
		}
	}
	return now
}

// measureLead tells the spinner how long it took to wake up and get ready.
func (l *Loop) measureLead(ready time.Duration) {
	if l.spinFrom != 0 {
		l.spinner.wokeLate(ready - l.spinFrom)
		l.spinFrom = 0
	}
}

func (l *Loop) sleep(wakeAt time.Duration, descriptors []int) {
	now := Now()
	if wakeAt <= now {
		return
	}
	at, lead := l.nextExact(now)
	until := min(max(wakeAt, now+shaper.Quantum), max(at, now+shortestSleep), l.lastBeat+tick)
	toSpin := lead > 0 && at-lead <= until
	if toSpin {
		until = at - lead
	}
	if until <= now {
		return
	}
	idle := wakeAt == shaper.Never && now-l.lastPacket > tick
	expired := l.timer.sleep(until-now, descriptors, idle)
	woke := Now()
	l.priority.slept += woke - now
	if l.state.Rested += woke - now; expired && wakeAt != shaper.Never {
		l.state.Lateness.Add(woke-until, 1, woke-until)
	}
	if expired && toSpin {
		l.spinFrom = until
	}
}
