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
)

// Admission decides which flows of one or more [Calls] queues get full service.
// It goes through them from the oldest to the newest, and admits each whose
// measured rate still fits. So established calls keep their service, the newest
// lose, and a flood that could never fit stands in nobody's way.
type Admission struct {
	capacity Rate
	overhead Overhead
	flows    []*turn[callState] // oldest first
	reviewed time.Duration
}

// NewAdmission returns an admission up to a capacity, in bits a second on the wire.
func NewAdmission(capacity Rate, overhead Overhead) *Admission {
	return &Admission{capacity: capacity, overhead: overhead}
}

// Set changes the capacity. Flows keep their seniority.
func (a *Admission) Set(capacity Rate, overhead Overhead) {
	a.capacity, a.overhead = capacity, overhead
}

// demand measures a flow's rate on the wire.
type demand struct {
	began, lastSeen time.Duration
	packets         int64
	// The packets after the first, and the gaps before them. Both sums fade
	// alike, so for a steady stream their ratio is exact at any moment.
	bits, seconds float64
}

func (d *demand) add(now time.Duration, wire Load) {
	if d.packets > 0 {
		d.bits, d.seconds = d.bits+8*float64(wire.Bytes), d.seconds+(now-d.lastSeen).Seconds()
	}
	d.lastSeen, d.packets = now, d.packets+wire.Packets
}

// rate counts a silence only as far as it is longer than the gaps in a call.
func (d *demand) rate(silence time.Duration) float64 {
	return d.bits / max(d.seconds+max(0, silence-probation).Seconds(), reviewInterval.Seconds())
}

func (a *Admission) review(now time.Duration) {
	elapsed := now - a.reviewed
	if elapsed < reviewInterval {
		return
	}
	a.reviewed = now
	fade, left, kept := math.Exp(-float64(elapsed)/float64(rateMemory)), a.capacity.PerSecond(), a.flows[:0]
	for _, f := range a.flows {
		q := f.of.queue
		q.left, q.counted = q.config.Rate.PerSecond(), CallCount{}
	}
	for _, f := range a.flows {
		d, q := &f.of.demand, f.of.queue
		silence := now - d.lastSeen
		if f.of.packets.Empty() && (silence > longestSilence || silence > strangerSilence && !f.of.admitted) {
			*f.of.expires = -1
			continue
		}
		kept = append(kept, f)
		rate := d.rate(silence)
		d.bits, d.seconds = d.bits*fade, d.seconds*fade
		room := min(left, q.left)
		if f.of.admitted {
			room += a.capacity.PerSecond() * leeway
		}
		fits := rate <= room
		if fits {
			left, q.left = left-rate, q.left-rate
		}
		proven := now-d.began >= probation && d.packets >= probationPackets
		if q.setAdmitted(f, fits && proven); proven && silence <= strangerSilence {
			q.counted.add(fits)
		}
	}
	a.flows = kept
}
