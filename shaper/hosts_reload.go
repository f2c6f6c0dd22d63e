package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// Sift is like [FIFO.Sift], and keeps the order within each flow.
func (q *Hosts) Sift(now time.Duration, wanted func(*packet.Packet) bool, to *packet.Queue) {
	q.siftLobby(wanted, to)
	emptied := func(h *host) bool {
		for _, f := range h.of.flows.all() {
			q.siftFlow(now, h, f, wanted, to)
		}
		h.of.leaving = h.of.leaving && h.of.waiting.Packets > 0
		return h.of.waiting.Packets == 0
	}
	for _, h := range q.round.all() {
		if emptied(h) {
			q.round.leave(h, q.quantum)
			q.settleHost(now, h)
		}
	}
	appointments := q.agenda
	q.agenda = q.agenda[:0]
	for _, a := range appointments {
		if emptied(a.host) {
			q.settleHost(now, a.host)
		} else {
			q.agenda.add(a)
		}
	}
}

// Adopt is like [FIFO.Adopt].
func (q *Hosts) Adopt(now time.Duration, key *packet.Flow, p *packet.Packet) {
	q.push(now, key, p, false)
}

// Shield is like [FIFO.Shield], but flows that have nothing waiting still get
// in. Delay control spares what is shielded too.
func (q *Hosts) Shield(now time.Duration) { q.shield = newShield(now, q.waiting) }

func (q *Hosts) wouldPushOutShielded(h *host, p *packet.Packet) bool {
	shielded := func(h *host) bool { return h != nil && h.of.longest != nil && q.shield.covers(&h.of.longest.of.line) }
	if q.config.Capacity.overfull(q.waiting.Plus(LoadOf(p))) {
		return shielded(h) || shielded(q.longest) || q.shield.covers(&q.lobby.line)
	}
	perHost := q.config.PerHost
	return perHost != nil && shielded(h) && perHost.Bucket.overfull(h.of.counted(h.of.longest.of.packets.Head()).Plus(LoadOf(p)))
}
