package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// lobby is a plain line in front of a fair queue. Packets that are gone within
// a quantum leave in order of arrival: taking turns would gain them nothing,
// and costs more than all else that is done for a packet.
type lobby struct {
	line
	since time.Duration // it has had packets
	// opensAt is when the queue will have forgotten its last crowd.
	opensAt time.Duration
}

// enterLobby takes a packet unless the queue is crowded, or lately was.
func (q *Hosts) enterLobby(now time.Duration, p *packet.Packet) bool {
	l, load := &q.lobby, LoadOf(p)
	after := q.waiting.Plus(load)
	switch {
	case after.Bytes > Bytes(q.quantum) || !q.config.Capacity.Holds(after) || !l.packets.Empty() && now-l.packets.Head().Arrived > Quantum:
		l.opensAt = now + memory
		return false
	case now < l.opensAt || q.waiting != l.waiting || q.config.PerHost != nil:
		return false
	case l.packets.Empty():
		l.since = now
	}
	l.push(p)
	q.waiting = after
	return true
}

func (q *Hosts) leaveLobby(piece Size) *packet.Packet {
	p := q.lobby.pop(q.pool, piece.segments(q.lobby.packets.Head()))
	q.waiting = q.waiting.Minus(LoadOf(p))
	return p
}

func (q *Hosts) siftLobby(wanted func(*packet.Packet) bool, to *packet.Queue) {
	q.waiting = q.waiting.Minus(q.lobby.remove(wanted, to.Push))
}
