// Package autorate finds the rate of a link whose speed moves, from the delay
// of probes to hosts beyond it, the reflectors. It reads no clock and makes no
// system call.
//
// Each reflector's delay is set against its own idle delay and jitter, and the
// median of what remains is the modem's queue. Timestamps in the replies say in
// which direction it stands; without them, the load does. While there is no
// queue, a busy direction rises: slowly near the capacity that it last met, and
// faster away from it. While there is one, the link is delivering all that it
// can, so that is measured, and the rate is set far enough under it to drain
// the queue. Only replies move a rate, so without any it holds.
package autorate

import (
	"slices"
	"time"
)

// The directions, as indices.
const (
	Upload = iota
	Download
	Directions
)

const (
	// A controller is stepped so often on a link that is in use, and on an idle one.
	activeStep, idleStep = 25 * time.Millisecond, 200 * time.Millisecond
	// A reflector is probed so often on a link that is in use, and on an idle one.
	activeProbing, idleProbing = 50 * time.Millisecond, 5 * time.Second
	// doubtfulProbing is for a reflector that has missed a probe.
	doubtfulProbing = time.Second
	// activeLinger is how long a link counts as in use after its traffic has ended.
	activeLinger = time.Second

	// Probes take at most probeShare of a slow link, and fullRateReflectors'
	// worth of traffic however many reflectors there are.
	probeBits, probeShare, fullRateReflectors = 84 * 8, 0.02, 3
)

// Range bounds a direction's rate, in bits a second. Min equals Max for a
// fixed direction, and both are zero for one that is not shaped.
type Range struct{ Min, Max float64 }

// Reply is a reflector's answer to a probe.
type Reply struct {
	Reflector     int
	Sent, Arrived time.Duration
	// Stamp is when the probe reached the reflector, as a time of day by its
	// own clock. It counts only if Stamped is set.
	Stamp   time.Duration
	Stamped bool
}

// Controller finds the rates of both directions. It is not safe for concurrent use.
type Controller struct {
	directions  [Directions]direction
	reflectors  []reflector
	activeUntil time.Duration
	heard       bool // since the last step
	votes       []float64
}

// New returns a controller for so many reflectors. [Controller.SetRange] gives it directions.
func New(now time.Duration, reflectors int) *Controller {
	return &Controller{reflectors: make([]reflector, reflectors), activeUntil: now + activeLinger}
}

// SetRange bounds a direction and sets its rate, as far as the bounds allow.
func (c *Controller) SetRange(direction int, bounds Range, rate float64) {
	d := &c.directions[direction]
	d.Range = bounds
	d.setRate(rate)
}

// Rate returns a direction's rate in bits a second.
func (c *Controller) Rate(direction int) float64 { return c.directions[direction].rate }

// Hear takes a reply. It counts at the next step.
func (c *Controller) Hear(reply Reply) {
	c.reflectors[reply.Reflector].hear(reply, c.directions[Upload].nearlyFull() || c.directions[Download].nearlyFull())
	c.heard = true
}

// Step takes the bits on the wire that have so far been sent to the link and
// received from it, moves the rates, calls probe for each reflector that is due
// one, and returns when to step again.
func (c *Controller) Step(now time.Duration, bits [Directions]float64, probe func(reflector int)) (next time.Duration) {
	relieved := true
	for i := range c.directions {
		d := &c.directions[i]
		if d.count(now, bits[i]); d.moves() && !d.light() {
			c.activeUntil = now + activeLinger
			relieved = relieved && d.rate <= d.Min
		}
	}
	if c.heard {
		c.heard = false
		c.steer(now, relieved)
	}
	active, interval := now < c.activeUntil, c.probeInterval()
	for i := range c.reflectors {
		if r := &c.reflectors[i]; r.due(now, active, interval) {
			r.probed(now)
			probe(i)
		}
	}
	if active {
		return now + activeStep
	}
	return now + idleStep
}

func (c *Controller) probeInterval() time.Duration {
	count := float64(len(c.reflectors))
	seconds := activeProbing.Seconds() * max(1, count/fullRateReflectors)
	for i := range c.directions {
		if rate := c.directions[i].rate; rate > 0 {
			seconds = max(seconds, count*probeBits/(probeShare*rate))
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

// steer acts on new replies. A link is relieved when weir can hold back no more.
func (c *Controller) steer(now time.Duration, relieved bool) {
	tolerated := c.tolerated()
	whole, known := c.median(now, func(r *reflector) float64 { return r.queue().Seconds() })
	if !known {
		return
	}
	calm := whole <= tolerated.Seconds()
	drained := calm && (c.directions[Upload].draining() || c.directions[Download].draining())
	for i := range c.reflectors {
		r := &c.reflectors[i]
		outvoted := calm && r.queue() > tolerated
		r.learnIdleDelay(relieved || outvoted, drained)
	}
	for i := range c.directions {
		d := &c.directions[i]
		if !d.moves() {
			continue
		}
		suspect := c.suspect(now, i)
		queue, _ := c.median(now, func(r *reflector) float64 { return r.queueIn(i, suspect).Seconds() })
		switch {
		case queue <= tolerated.Seconds():
			d.calm(now)
		case !d.light():
			d.congested(now, c.delivered(now, i, tolerated), queue)
		}
	}
}

// tolerated is the longest queue that is none: one packet more is always on its
// way, and a download, which nothing has paced yet, often comes in pairs.
func (c *Controller) tolerated() time.Duration {
	const least, packetBits = 4 * time.Millisecond, 1538 * 8
	packets := [Directions]float64{Upload: 1, Download: 1.25}
	var packetSeconds float64
	for i := range c.directions {
		if d := &c.directions[i]; d.rate > 0 && !d.light() {
			packetSeconds += packets[i] * packetBits / d.rate
		}
	}
	return least + time.Duration(packetSeconds*float64(time.Second))
}

// suspect reports whether, by the load alone, a queue is in this direction.
func (c *Controller) suspect(now time.Duration, direction int) bool {
	d, other := &c.directions[direction], &c.directions[Download-direction]
	return now < d.suspectUntil || now >= other.suspectUntil && (other.light() || d.use() >= other.use())
}

// delivered returns the bits a second that get through a direction with a queue.
func (c *Controller) delivered(now time.Duration, direction int, tolerated time.Duration) float64 {
	d := &c.directions[direction]
	if direction == Download {
		return d.through // It is counted behind the bottleneck.
	}
	rate, _ := c.median(now, func(r *reflector) float64 {
		first, last := r.queuedSpan(tolerated)
		// What was sent between two probes got through between their arrivals.
		sending := last.sent - first.sent
		arriving := max(sending+last.queueIn(Upload, true)-first.queueIn(Upload, true), sending/2, time.Millisecond)
		return (d.meter.at(last.sent) - d.meter.at(first.sent)) / arriving.Seconds()
	})
	return rate
}

// median is over the reflectors with recent news. Of two in the middle it takes the lower.
func (c *Controller) median(now time.Duration, of func(*reflector) float64) (value float64, known bool) {
	c.votes = c.votes[:0]
	interval := c.probeInterval()
	for i := range c.reflectors {
		if r := &c.reflectors[i]; r.votes(now, interval) {
			c.votes = append(c.votes, of(r))
		}
	}
	if len(c.votes) == 0 {
		return 0, false
	}
	slices.Sort(c.votes)
	return c.votes[(len(c.votes)-1)/2], true
}

// Finding is what is known of one reflector.
type Finding struct {
	// Silent says that it has stopped answering, or never began.
	Silent bool
	// Stamped says that its replies tell upload from download.
	Stamped bool
	// Delay is the latest round trip, and Idle that of an empty link. Both are zero until it answers.
	Delay, Idle time.Duration
}

// Finding returns what is known of a reflector.
func (c *Controller) Finding(now time.Duration, reflector int) Finding {
	r := &c.reflectors[reflector]
	return Finding{Silent: r.silent(now), Stamped: r.recent[0].split, Delay: r.recent[0].delay, Idle: r.idle}
}
