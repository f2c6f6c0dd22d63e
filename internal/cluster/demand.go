package cluster

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/sched"
)

const (
	// headroom is asked for on top of a steady rate, so that its queue drains.
	headroom = 1.03
	// idleDemand is the least that is asked for, as a part of the fallback share.
	idleDemand = 2 * trickle
	// A share is full when less than this part of the time went unused.
	fullSlack = 0.005
	// A full share asks for this much more, and after greedyRounds for all there is.
	growth       = 1.25
	greedyRounds = 3
)

// demand estimates what a class would send without its limit. TCP sends what it
// is allowed and no more, so a share that stays full is taken to be too small.
type demand struct {
	at   time.Duration
	use  sched.LimitUse
	sent float64 // bits a second in the round before
	// full counts the rounds on end with a full share.
	full int
	// missed says that a greedy class has had its one round's grace.
	missed bool
}

// update takes the counters, and returns the demand in bits a second.
func (d *demand) update(now time.Duration, use sched.LimitUse, share, fallback float64) float64 {
	elapsed := max(now-d.at, time.Millisecond).Seconds()
	received, sent := float64(use.Received-d.use.Received)*8/elapsed, float64(use.Sent-d.use.Sent)*8/elapsed
	full := (use.Unused - d.use.Unused).Seconds() < fullSlack*elapsed
	steady := max(sent, (sent+d.sent)/2)
	d.at, d.use, d.sent = now, use, sent

	switch {
	case full && share < 2*idleDemand*fallback:
		d.full, d.missed = greedyRounds, false // an idle share is too small to grow from
	case full:
		d.full, d.missed = min(d.full+1, greedyRounds), false
	case d.full == greedyRounds && !d.missed:
		d.missed = true // as after a loss, or a stall of the loop
	default:
		d.full = 0
	}
	switch {
	case d.full == greedyRounds:
		return math.Inf(1)
	case full:
		return max(received*headroom, share*growth)
	}
	return max(steady*headroom, idleDemand*fallback)
}
