package sched

import (
	"time"

	"github.com/weir-shaper/weir/shaper"
)

const (
	// A modem that stood idle during a stall cannot make the time up, and a
	// burst would stand in its buffer in front of every call. So those who wait
	// for the link catch up by one short burst, and then at 1/32 over its rate.
	catchUpBurst   = time.Millisecond
	catchUpDivisor = 32
)

// link is the clock that all classes are charged to.
type link struct {
	leak      shaper.Leak
	overhead  shaper.Overhead
	admission shaper.Admission
	gentle    time.Duration // the next departure while catching up
	// overdraft is how far constant-rate classes may run the clock ahead.
	overdraft time.Duration
}

func (l *link) tune(now time.Duration, config Config) {
	l.leak.Set(now, config.Rate, shaper.Size{})
	l.overhead, l.gentle = config.Overhead, min(l.gentle, max(now, l.leak.Ideal()))
	// Calls may have all that is not reserved for others.
	forCalls := config.Rate.PerSecond()
	for i := range config.Classes {
		if class := &config.Classes[i]; !class.Calls {
			forCalls -= l.onWire(class.Rate, class.RateOnWire)
		}
	}
	l.admission.Set(shaper.BitsPerSecond(max(0, forCalls)), config.Overhead)
}

// onWire returns the bits a second that a class's rate takes of the link, in full packets.
func (l *link) onWire(rate shaper.Rate, already bool) float64 {
	cost := float64(l.overhead.OnWire(shaper.FullPacket))
	switch {
	case already:
		return rate.PerSecond()
	case rate.InPackets():
		return min(rate.PerSecond()*8*cost, shaper.MaxPerSecond)
	}
	return rate.PerSecond() * cost / float64(shaper.FullPacket)
}

// free returns when the link can take a packet that waits for it.
func (l *link) free() time.Duration { return max(l.leak.Ideal(), l.gentle) }

// overdrawnUntil returns until when even a constant-rate class must wait.
func (l *link) overdrawnUntil() time.Duration { return l.leak.Ideal() - l.overdraft }

// send charges a load on the wire, and returns its time.
func (l *link) send(now, ready time.Duration, wire shaper.Load) time.Duration {
	cost, _ := l.leak.Charge(now, ready, wire, 0)
	l.gentle = max(l.gentle, now-catchUpBurst) + cost - cost/catchUpDivisor
	return cost
}
