package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// Withdraw is like [FIFO.Withdraw].
func (q *Hosts) Withdraw(now time.Duration, key *packet.Flow, stream packet.Tag, to *packet.Queue) (work int) {
	work = int(q.lobby.waiting.Packets)
	q.siftLobby(belongingTo(stream), to)
	h, f, _, _ := q.find(now, key)
	if f.of.packets.Empty() {
		return work
	}
	work += int(f.of.waiting.Packets)
	q.siftFlow(now, h, f, belongingTo(stream), to)
	if h.of.waiting.Packets > 0 {
		return work
	}
	return work + q.dismiss(now, h)
}

// dismiss ends the wait of a host whose packets have been taken away.
func (q *Hosts) dismiss(now time.Duration, h *host) (work int) {
	if h.of.leaving = false; h.next != nil {
		q.round.leave(h, q.quantum)
	} else {
		work = q.agenda.cancel(h)
	}
	q.settleHost(now, h)
	return work
}

func (q *Hosts) siftFlow(now time.Duration, h *host, f *flow, wanted func(*packet.Packet) bool, to *packet.Queue) {
	removed := f.of.remove(wanted, to.Push)
	h.of.waiting, q.waiting = h.of.waiting.Minus(removed), q.waiting.Minus(removed)
	q.settleFlow(now, h, f)
}
