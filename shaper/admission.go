package shaper

import (
	"math"
	"time"
)

const (
	reviewInterval = 50 * time.Millisecond
	// A call's rate is its average over about this long, which evens out key frames.
	rateMemory = time.Second
	// A new flow is watched for this long, and this many packets, before it is admitted.
	probation, probationPackets = 100 * time.Millisecond, 4
	// leeway is the share of the capacity by which admitted calls may exceed it,
	// so that jitter does not put the newest out.
	leeway = 0.02
	// A call keeps its seniority through a silence this long; any other flow, a second.
	longestSilence, strangerSilence = 10 * time.Second, time.Second
	// A local host whose flows together want so many times the capacity is flooding.
	// Past their oldest flows, up to this share, such hosts wait behind all others.
	floodingDemand, floodersShare = 2, 0.5
)

// Admission decides which flows of one or more [Calls] queues get full service.
// It goes through them from the oldest to the newest, and admits each whose
// measured rate still fits. So established calls keep their service, the newest
// lose, and a flood that could never fit stands in nobody's way, be it one
// flow or one host's many.
type Admission struct {
	capacity Rate
	overhead Overhead
	flows    []*turn[callState] // oldest first
	reviewed time.Duration

	// These serve one review. Rates are in bits a second.
	left    float64
	callers [callerSlots]float64 // what the flows of each want
	last    []*turn[callState]
}

// Set changes the capacity. Flows keep their seniority.
func (a *Admission) Set(capacity Rate, overhead Overhead) {
	a.capacity, a.overhead = capacity, overhead
}

// demand measures a flow's rate on the wire.
type demand struct {
	began, lastSeen time.Duration
	lastBits        float64 // of one packet
	packets         int64
	// The packets after the first, and the gaps before them. Both sums fade
	// alike, so for a steady stream their ratio is exact at any moment.
	bits, seconds float64
	wanted        float64 // the rate at the last review
}

func (d *demand) add(now time.Duration, wire Load) {
	if d.packets > 0 {
		d.lastBits = 8 * float64(wire.Bytes) / float64(wire.Packets)
		d.bits, d.seconds = d.bits+8*float64(wire.Bytes), d.seconds+(now-d.lastSeen).Seconds()
	}
	d.lastSeen, d.packets = now, d.packets+wire.Packets
}

// rate counts a silence only as far as it is longer than the gaps in a call. A
// slow flow counts as one packet in each such gap, or else thousands would fit
// whose packets, coming together, take seconds to leave.
func (d *demand) rate(silence time.Duration) float64 {
	rate := d.bits / max(d.seconds+max(0, silence-probation).Seconds(), reviewInterval.Seconds())
	if d.packets >= probationPackets && silence <= strangerSilence {
		return max(rate, d.lastBits/probation.Seconds())
	}
	return rate
}

func (a *Admission) review(now time.Duration) {
	if elapsed := now - a.reviewed; elapsed >= reviewInterval {
		a.reviewed = now
		a.measure(now, math.Exp(-float64(elapsed)/float64(rateMemory)))
		a.shareOut(now)
	}
}

// measure forgets the flows that have ended, and finds what the others want.
func (a *Admission) measure(now time.Duration, fade float64) {
	kept := a.flows[:0]
	clear(a.callers[:])
	for _, f := range a.flows {
		d, q := &f.of.demand, f.of.queue
		q.left, q.counted = q.config.Rate.PerSecond(), CallCount{}
		silence := now - d.lastSeen
		if f.of.packets.Empty() && (silence > longestSilence || silence > strangerSilence && !f.of.admitted) {
			q.forget(f)
			continue
		}
		kept = append(kept, f)
		d.wanted = d.rate(silence)
		if d.bits, d.seconds = d.bits*fade, d.seconds*fade; d.wanted <= a.capacity.PerSecond() {
			a.callers[f.of.caller] += d.wanted
		}
	}
	a.flows = kept
}

func (a *Admission) shareOut(now time.Duration) {
	capacity := a.capacity.PerSecond()
	forFlooders := floodersShare * capacity
	a.left, a.last = capacity, a.last[:0]
	for _, f := range a.flows {
		switch wanted := f.of.demand.wanted; {
		case a.callers[f.of.caller] <= floodingDemand*capacity:
			a.judge(now, f)
		case wanted > forFlooders:
			a.last = append(a.last, f)
		case a.judge(now, f):
			forFlooders -= wanted
		}
	}
	for _, f := range a.last {
		a.judge(now, f)
	}
	clear(a.last)
}

// judge gives a flow what it wants of what is left, and reports whether that fits.
func (a *Admission) judge(now time.Duration, f *turn[callState]) (fits bool) {
	d, q := &f.of.demand, f.of.queue
	room := min(a.left, q.left)
	if f.of.admitted {
		room += a.capacity.PerSecond() * leeway
	}
	if fits = d.wanted <= room; fits {
		a.left, q.left = a.left-d.wanted, q.left-d.wanted
	}
	proven := now-d.began >= probation && d.packets >= probationPackets
	if q.setAdmitted(f, fits && proven); proven && now-d.lastSeen <= strangerSilence {
		q.counted.add(fits)
	}
	f.of.refused = !fits
	return fits
}
