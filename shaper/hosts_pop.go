package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

const (
	// wakesPerPop is how many due hosts join the round for each packet that
	// leaves. More than one keeps up; a bound keeps Pop short.
	wakesPerPop = 4
	// urgentQuanta is how far over its share a host's sparse flows still go first.
	urgentQuanta = 2
)

// Pop returns the next packet of a queue that is ready, cut down to the piece's
// size or to one segment. The caller owns it.
func (q *Hosts) Pop(now time.Duration, piece Size) *packet.Packet {
	if !q.lobby.packets.Empty() {
		return q.leaveLobby(piece)
	}
	for range wakesPerPop {
		if len(q.agenda) == 0 || q.agenda.first() > now && !q.lifted {
			break
		}
		woken := q.agenda.takeFirst()
		q.joinRound(min(woken.due, now), woken.host, false)
	}
	h := q.nextHost(now)
	f := h.of.flows.next(q.quantum)
	mark := q.config.Fair && !q.lifted && !q.shield.covers(&f.of.line) && q.controlDelay(now, h, f)
	head := f.of.packets.Head()
	segments := piece.segments(head)
	if q.config.PerHost != nil && q.leak.burst == 0 && !q.lifted {
		segments = min(segments, q.piece.segments(head))
	}
	if mark {
		segments = 1
		q.marked++
	}
	p := q.take(h, f, segments)
	if mark {
		p.MarkCongestion()
	}
	q.charge(h, f, p)
	q.noteLength(h, f)
	q.settleFlow(now, h, f)
	q.afterSending(now, h, p)
	return p
}

func (q *Hosts) nextHost(now time.Duration) *host {
	for h := q.firstUrgent; h != nil; h = q.firstUrgent {
		if h.next != nil && h.deficit > -urgentQuanta*q.quantum && h.of.flows.hasSparse(q.quantum) {
			return h
		}
		q.firstUrgent, h.of.urgent = h.of.nextUrgent, false
		q.settleHost(now, h)
	}
	return q.round.next(q.quantum)
}

// controlDelay drops from the head of a flow as CoDel says, never its last
// packet, and reports whether to mark the next one instead.
func (q *Hosts) controlDelay(now time.Duration, h *host, f *flow) (mark bool) {
	for {
		head := f.of.packets.Head()
		switch f.of.codel.judge(now, now-head.Arrived, f.of.waiting.Bytes-Bytes(head.SegmentLength()), q.delay) {
		case pass:
			return false
		case flood:
			// TCP that shrugs off loss still slows down when its packets are held back.
			if f.of.tcp && !q.delay.slow() {
				q.dropHead(h, f, 1, Delayed)
			} else {
				q.dropHead(h, f, 1, Flooded)
			}
		case signal:
			if head.TakesCongestionMark() {
				return true
			}
			q.dropHead(h, f, 1, Delayed)
		}
	}
}

// afterSending charges a host's leak, and takes the host out of the round if it
// is empty or must wait.
func (q *Hosts) afterSending(now time.Duration, h *host, p *packet.Packet) {
	if q.config.PerHost != nil && !q.lifted {
		ready := -q.leak.burst
		if h.of.leaving {
			ready, h.of.leaving = p.Arrived, false
		}
		load := LoadOf(p)
		q.leak.clock = h.of.clock
		// Many hosts may be due at once, and each can wait for up to a round.
		q.leak.Send(now, ready, load, q.leak.rate.Time(load))
		h.of.clock = q.leak.clock
	}
	switch due := h.of.clock.due(); {
	case h.of.waiting.Packets == 0:
		q.round.leave(h, q.quantum)
		if h == q.firstUrgent {
			q.firstUrgent, h.of.urgent = h.of.nextUrgent, false
		}
		q.settleHost(now, h)
	case due > now && !q.lifted:
		q.round.leave(h, q.quantum)
		q.agenda.add(appointment{due, h})
	}
}
