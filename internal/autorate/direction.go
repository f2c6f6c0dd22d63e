package autorate

import (
	"math"
	"time"
)

const (
	// throughSpan is the time over which a direction's traffic is averaged.
	throughSpan = 150 * time.Millisecond
	// A direction is busy from busyUse of its rate, and light under lightUse of its Min.
	busyUse, lightUse = 0.75, 0.5
	// suspicion is how long a direction that was busy may be the cause of a queue.
	// Senders slow down by themselves as soon as the link does.
	suspicion = time.Second

	// headroom is the part of the capacity that a rate returns to after a queue.
	headroom = 0.92
	// A rate is lowered to drain a queue in drainSeconds, but to no less than deepestCut of the capacity.
	drainSeconds, deepestCut = 0.5, 0.5

	// Within nearCapacity of the last capacity, a rate grows by slowestGrowth a
	// second. Further off, that rises by growthSlope times the distance.
	nearCapacity, slowestGrowth, growthSlope, fastestGrowth = 0.05, 0.05, 4, 1
	// longestRise bounds the time that one reply vouches for.
	longestRise = 200 * time.Millisecond
)

// direction holds the rate of upload or of download. Rates are in bits a second.
type direction struct {
	Range
	rate     float64
	meter    meter
	through  float64
	capacity float64 // what got through the last queue; zero before the first
	// before is the rate from which the present queue made it fall; zero without one.
	before                float64
	steered, suspectUntil time.Duration
}

func (d *direction) moves() bool { return d.Min < d.Max }

// light reports whether there is too little traffic to cause a queue, or to measure the link.
func (d *direction) light() bool { return d.through <= lightUse*d.Min }

func (d *direction) draining() bool { return d.before > 0 }

// nearlyFull reports whether the link is close enough to its capacity for bursts to queue.
func (d *direction) nearlyFull() bool {
	return d.use() >= busyUse && math.Abs(d.through-d.capacity) < 3*nearCapacity*d.capacity
}

func (d *direction) use() float64 { return d.through / max(d.rate, 1) }

func (d *direction) setRate(rate float64) { d.rate = min(max(rate, d.Min), d.Max) }

func (d *direction) count(now time.Duration, bits float64) {
	d.meter.add(now, bits)
	d.through = (bits - d.meter.at(now-throughSpan)) / throughSpan.Seconds()
	if d.use() >= busyUse {
		d.suspectUntil = now + suspicion
	}
}

func (d *direction) calm(now time.Duration) {
	elapsed := min(now-d.steered, longestRise)
	d.steered = now
	switch {
	case d.draining():
		d.setRate(min(d.before, headroom*d.capacity))
		d.before = 0
	case d.use() >= busyUse:
		distance := math.Abs(d.rate/max(d.capacity, 1) - 1)
		growth := min(slowestGrowth+growthSlope*max(distance-nearCapacity, 0), fastestGrowth)
		d.setRate(d.rate * math.Exp(growth*elapsed.Seconds()))
	}
}

func (d *direction) congested(now time.Duration, delivered, queueSeconds float64) {
	if !d.draining() {
		d.before = d.rate
	}
	d.capacity, d.steered = delivered, now
	d.setRate(min(d.before, delivered*max(headroom-queueSeconds/drainSeconds, deepestCut)))
}
