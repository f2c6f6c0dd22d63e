package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// Withdraw is like [FIFO.Withdraw].
func (q *Hosts) Withdraw(now time.Duration, key *packet.Flow, stream packet.Tag, to *packet.Queue) (work int) {
	h, f, _, _ := q.find(now, key)
	if f.of.packets.Empty() {
		return 0
	}
	work = int(f.of.waiting.Packets)
	removed := f.of.withdraw(stream, to)
	h.of.waiting, q.waiting = h.of.waiting.Minus(removed), q.waiting.Minus(removed)
	q.settleFlow(now, h, f)
	if h.of.waiting.Packets > 0 {
		return work
	}
	if h.of.leaving = false; h.next != nil {
		q.round.leave(h, q.quantum)
	} else {
		work += q.agenda.cancel(h)
	}
	q.settleHost(now, h)
	return work
}
