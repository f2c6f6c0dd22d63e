package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

// Push takes ownership of a parsed packet that arrives now.
func (q *Hosts) Push(now time.Duration, key *packet.Flow, p *packet.Packet) {
	if !q.enterLobby(now, p) {
		q.push(now, key, p, true)
	}
}

func (q *Hosts) push(now time.Duration, key *packet.Flow, p *packet.Packet, limited bool) {
	h, f, freshHost, freshFlow := q.find(now, key)
	idle := h.of.waiting.Packets == 0
	if limited && q.shield.raised && q.wouldPushOutShielded(h, p) {
		if limited = false; !q.shield.letsIn(q.waiting, f.of.packets.Empty()) {
			q.drop(p, Overflowed)
			return
		}
	}
	if perHost := q.config.PerHost; perHost != nil {
		h.of.leaving = h.of.leaving || idle && h.of.clock.due() <= now
		if limited && !q.config.Fair && q.config.Overflow != DropOldest {
			if p = KeepSegments(q.pool, p, q.room(h, f, p), q.drop, Overflowed); p == nil {
				return
			}
		}
	}
	sparse := f.of.packets.Empty() && q.joinFlow(h, f, freshFlow, p)
	load := LoadOf(p)
	f.of.push(p)
	h.of.waiting, q.waiting = h.of.waiting.Plus(load), q.waiting.Plus(load)
	*h.of.expires, *f.of.expires = Never, Never
	q.noteLength(h, f)

	if limited {
		q.shed(now, h, idle)
	}
	switch {
	case h.of.waiting.Packets == 0:
		q.settleHost(now, h)
		return
	case idle && h.of.clock.due() > now && !q.lifted:
		q.agenda.add(appointment{h.of.clock.due(), h})
	case idle:
		q.joinRound(now, h, freshHost)
	}
	if sparse {
		q.makeUrgent(h)
	}
}

// find returns the host and the flow that a packet belongs to.
func (q *Hosts) find(now time.Duration, key *packet.Flow) (h *host, f *flow, freshHost, freshFlow bool) {
	address := key.Local
	if q.config.PerHost != nil {
		address = q.config.PerHost.hostOf(key)
	}
	hostEntry, freshHost := q.hosts.Get(now, &address)
	if hostEntry == nil && q.config.PerHost == nil {
		q.hosts.Reclaim(Never)
		hostEntry, freshHost = q.hosts.Get(now, &address)
	}
	if hostEntry == nil {
		return &q.sharedHost, &q.sharedFlow, false, false
	}
	if h = &hostEntry.Value; freshHost {
		h.of.expires, h.of.clock = &hostEntry.Expires, q.idleClock()
	}
	if !q.config.Fair {
		if h.of.longest != nil {
			return h, h.of.longest, false, false
		}
		key = &packet.Flow{Local: address}
	}
	flowEntry, freshFlow := q.flows.Get(now, key)
	if flowEntry == nil {
		q.flows.Reclaim(Never)
		flowEntry, freshFlow = q.flows.Get(now, key)
	}
	switch {
	case flowEntry != nil:
		flowEntry.Value.of.expires, flowEntry.Value.of.tcp = &flowEntry.Expires, key.Protocol == packet.TCP
		return h, &flowEntry.Value, freshHost, freshFlow
	case h.of.longest != nil:
		return h, h.of.longest, false, false
	}
	return &q.sharedHost, &q.sharedFlow, false, false
}

// counted returns what takes room in a host's bucket, given its oldest packet.
func (h *hostState) counted(head *packet.Packet) Load {
	if h.leaving {
		return h.waiting.Minus(Load{1, Bytes(head.SegmentLength())})
	}
	return h.waiting
}

// room returns how many segments of p fit into the bucket of a host with one flow.
func (q *Hosts) room(h *host, f *flow, p *packet.Packet) int {
	head := p
	if !f.of.packets.Empty() {
		head = f.of.packets.Head()
	}
	bucket, used := q.config.PerHost.Bucket, h.of.counted(head)
	return max(bucket.room(used, p), int(1-used.Packets))
}

// joinFlow starts a flow's wait, and reports whether it is sparse. A bulk flow
// often runs empty too, so a large packet needs twice its size saved up, and a
// flow whose queue has not stood lately.
func (q *Hosts) joinFlow(h *host, f *flow, fresh bool, p *packet.Packet) (sparse bool) {
	needed := min(int32(p.Length()), q.quantum)
	large := needed > q.quantum/2
	if large {
		needed *= 2
	}
	saved := h.of.flows.saved(f, fresh, q.quantum)
	sparse = q.config.Fair && saved >= needed && (!large || f.of.codel.average <= q.delay.excessive())
	h.of.flows.join(f, min(saved, q.quantum), sparse)
	return sparse
}

func (q *Hosts) joinRound(ready time.Duration, h *host, fresh bool) {
	if q.round.members == 0 {
		q.since = min(ready, q.agenda.first())
	}
	q.round.join(h, min(q.round.saved(h, fresh, q.quantum), q.quantum), false)
}

func (q *Hosts) makeUrgent(h *host) {
	if h.of.urgent || h.next == nil {
		return
	}
	if q.firstUrgent == nil {
		q.firstUrgent = h
	} else {
		q.lastUrgent.of.nextUrgent = h
	}
	q.lastUrgent, h.of.urgent, h.of.nextUrgent = h, true, nil
}

// shed drops until the buckets hold their loads. It takes no host's last packet
// but for one that has only just come, so the round and the agenda stay as they are.
func (q *Hosts) shed(now time.Duration, arrived *host, wasIdle bool) {
	for perHost := q.config.PerHost; perHost != nil; {
		used := arrived.of.counted(arrived.of.longest.of.packets.Head())
		if !perHost.Bucket.overfull(used) {
			break
		}
		q.shedFrom(now, arrived, perHost.Bucket, used)
	}
	for q.config.Capacity.overfull(q.waiting) && arrived.of.waiting.Packets > 0 {
		victim := q.longest
		if victim.of.waiting.Packets <= 1 || arrived.of.waiting.Bytes > victim.of.waiting.Bytes {
			victim = arrived
		}
		if victim.of.waiting.Packets == 1 && !wasIdle {
			return
		}
		q.shedFrom(now, victim, q.config.Capacity, q.waiting)
	}
}

// Relieve drops one packet of the host with the most, to free memory. It reports
// false if there is none that may go.
func (q *Hosts) Relieve(now time.Duration) bool {
	h := q.longest
	if h == nil || h.of.waiting.Packets <= 1 {
		h = q.round.anyMember()
	}
	if h == nil || q.shield.covers(&h.of.longest.of.line) {
		return false
	}
	f := h.of.longest
	q.dropHead(h, f, f.of.packets.Head().Segments(), Overflowed)
	if q.settleFlow(now, h, f); h.of.waiting.Packets == 0 {
		q.dismiss(now, h)
	}
	return true
}

func (q *Hosts) shedFrom(now time.Duration, h *host, bucket Size, used Load) {
	f := h.of.longest
	segments := min(bucket.excess(used, f.of.packets.Head()), max(1, int(h.of.waiting.Packets-1)))
	q.dropHead(h, f, segments, Overflowed)
	q.settleFlow(now, h, f)
}
