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
	// The end of the sleep before a spin is taken in naps. From those a processor
	// wakes sooner, more surely and with its caches warm, so less has to be spun.
	nap, mostNaps = 150 * time.Microsecond, 6
	// longestHold is how early a packet goes to a device that holds it.
	longestHold = 12 * time.Microsecond
	// The first rehearsal fetches the code; a few more train the branch predictor.
	rehearsals, rehearsalMargin = 4, 3 * time.Microsecond
	// choreTime is what a visit or housekeeping needs before the spin for a departure.
	choreTime = 60 * time.Microsecond
)

// nextExact returns the next departure whose time matters, and how long before
// it to start spinning; zero for no spin.
func (l *Loop) nextExact(now time.Duration) (at, lead time.Duration) {
	if at = l.state.Engine.Scheduler.NextExact(); at != shaper.Never && !l.state.Economy {
		lead = l.spinner.allowance(now)
	}
	return at, lead
}

// mustPrepare reports whether an exact departure is so near that nothing else may be begun.
func (l *Loop) mustPrepare(now time.Duration) bool {
	at, lead := l.nextExact(now)
	return at > now && at-now <= lead
}

func (l *Loop) hasTimeForChore(now time.Duration) bool {
	at, lead := l.nextExact(now)
	return at-now >= lead+choreTime
}

// sendExactly does all the work for a departure first, so that only the write
// follows the spin. It returns no sooner than the engine has been told it is.
func (l *Loop) sendExactly(now, at, lead time.Duration) (refused int) {
	l.spinner.spent(now, at-now)
	l.state.Rested += at - now
	if p, _ := l.state.Engine.Dequeue(at); p != nil {
		writeAt := at
		if l.holder != nil {
			l.holder.HoldUntil(origin.Add(at))
			writeAt -= longestHold
		}
		if l.spinFrom != 0 && writeAt-now > lead/4 {
			now = l.rehearse(p, now, writeAt)
		}
		l.measureLead(now)
		spinUntil(writeAt)
		refused = l.hand(at, p) + l.device.Flush(&l.state.Engine.Pool)
	}
	spinUntil(at)
	return refused
}

func spinUntil(at time.Duration) {
	for Now() < at {
		continue
	}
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
		l.spinner.wokeLate(ready - l.spinFrom + longestHold)
		l.spinFrom = 0
	}
}

// sleep waits for something to do, and reports whether packets may have arrived.
func (l *Loop) sleep(wakeAt time.Duration, descriptors []int) (readable bool) {
	now := Now()
	if wakeAt <= now {
		return true
	}
	at, lead := l.nextExact(now)
	until := min(max(wakeAt, now+shaper.Quantum), max(at, now+shortestSleep), l.lastBeat+tick)
	idle := l.idle(now, wakeAt)
	if !idle {
		until = min(until, l.thread.yielded+longestWithoutYield)
	}
	toSpin := lead > 0 && at-lead <= until
	if napFrom := at - lead - min(at-lead-now-nap/4, mostNaps*nap).Truncate(nap); lead > 0 && napFrom < min(until, at-lead) {
		until, toSpin = napFrom, false
	} else if toSpin {
		until = at - lead
	}
	if until <= now {
		return true
	}
	// What arrives in so short a sleep could not leave before its end.
	if until-now <= shaper.Quantum && l.state.Engine.Scheduler.HoldsAllAt(now) {
		descriptors = nil
	}
	woke, expired, readable := l.wait(now, until, descriptors, idle)
	if expired && wakeAt != shaper.Never {
		l.state.Lateness.Add(woke-until, 1, woke-until)
	}
	if expired && toSpin {
		l.spinFrom = until
	}
	return readable
}

func (l *Loop) wait(now, until time.Duration, descriptors []int, idle bool) (woke time.Duration, expired, readable bool) {
	expired, readable = l.timer.sleep(until-now, descriptors, idle)
	woke = Now()
	l.priority.slept(now, woke)
	l.state.Rested += woke - now
	return woke, expired, readable
}
