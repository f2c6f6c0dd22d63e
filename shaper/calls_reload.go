package shaper

import (
	"slices"
	"time"

	"github.com/weir-shaper/weir/packet"
)

// Resize changes the configuration, but for its Admission.
func (q *Calls) Resize(config CallsConfig) { q.config = config }

// Close has the admission forget the flows of a queue that is no longer used.
func (q *Calls) Close() {
	a := q.config.Admission
	a.flows = slices.DeleteFunc(a.flows, func(f *turn[callState]) bool { return f.of.queue == q })
}

// Sift is like [FIFO.Sift], and keeps the order within each flow.
func (q *Calls) Sift(_ time.Duration, wanted func(*packet.Packet) bool, to *packet.Queue) {
	for _, f := range slices.Concat(q.admitted.all(), q.others.all()) {
		q.took(f, f.of.remove(wanted, to.Push))
	}
}

// Adopt is like [FIFO.Adopt].
func (q *Calls) Adopt(now time.Duration, key *packet.Flow, p *packet.Packet) {
	if q.waiting.Packets == 0 {
		q.since = now
	}
	q.add(q.find(now, key, p), p)
}

// Shield is like [FIFO.Shield], but admitted flows, and those that have nothing
// waiting, still get in.
func (q *Calls) Shield(now time.Duration) { q.shield = newShield(now, q.waiting) }

func (q *Calls) shields(flows ...*turn[callState]) bool {
	return slices.ContainsFunc(flows, func(f *turn[callState]) bool { return f != nil && q.shield.covers(&f.of.line) })
}
