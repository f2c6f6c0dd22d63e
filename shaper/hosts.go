package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

const (
	// maxFairFlows is how many flows, and hosts, have queues of their own
	// where hosts have no buckets. Those without packets give way to new ones.
	maxFairFlows = 1 << 13
	// memory is how long a host or flow that has competed is remembered once idle.
	memory = 2 * time.Second
)

// HostsConfig describes a [Hosts] queue. At least one of Fair and PerHost is set.
type HostsConfig struct {
	// Capacity is how much may wait in all. The excess comes from the head of
	// the longest queue of the host with the most.
	Capacity Size
	// Fair gives each flow a queue of its own, with delay control.
	Fair bool
	// PerHost gives each host a leaky bucket. Without it, a host is a local address.
	PerHost *PerHost
	// Overflow is for a host's bucket, unless Fair. It sees no frames.
	Overflow Overflow
	// Rate is the most at which the queue is emptied, which scales the delay
	// target. Piece is the largest size that Pop will be given.
	Rate  Rate
	Piece Size
	// ChargeDrops counts what is dropped against its flow's and host's shares.
	ChargeDrops bool
}

// Hosts is a queue that takes turns between hosts, and within a host between
// its flows. A flow that sends less than its share goes first, even ahead of
// other hosts as long as its own host is not much over its share. While nothing
// has to wait, packets skip all that and pass through a lobby.
type Hosts struct {
	config HostsConfig
	pool   *packet.Pool
	drop   Drop

	lobby lobby
	hosts *table.Table[packet.Address, host]
	flows *table.Table[packet.Flow, flow]
	// Those who find a table full share these.
	sharedHost host
	sharedFlow flow

	// A host with packets is either in the round or, until its leak is due, in the agenda.
	round  roundRobin[hostState]
	agenda agenda
	// urgent lists the hosts that may have a sparse flow waiting.
	firstUrgent, lastUrgent *host
	// longest has the most bytes of the hosts that were touched lately.
	longest *host
	waiting Load
	since   time.Duration // since when the round has had members

	leak    Leak // with the clock of the host in hand
	piece   Size // of a host's leak
	delay   delayTarget
	quantum int32
	lifted  bool
	marked  int64
	shield  shield
}

type (
	host = turn[hostState]
	flow = turn[flowState]
)

type hostState struct {
	flows      roundRobin[flowState]
	longest    *flow // as far as is known; nil only without packets
	waiting    Load
	clock      leakClock
	nextUrgent *host
	expires    *time.Duration // of its entry in the table
	urgent     bool
	// leaving says that its first packet found it idle, and takes no room.
	leaving bool
}

type flowState struct {
	line
	codel   codel
	tcp     bool
	expires *time.Duration
}

// NewHosts returns an empty queue, which cuts super-packets through the pool.
func NewHosts(pool *packet.Pool, config HostsConfig, drop Drop) *Hosts {
	q := &Hosts{pool: pool, drop: drop}
	q.Resize(config)
	limit := maxFairFlows
	if config.PerHost != nil {
		limit = MaxHosts
	}
	q.hosts, q.flows = table.New[packet.Address, host](limit), table.New[packet.Flow, flow](limit)
	q.sharedHost.of.expires, q.sharedFlow.of.expires = new(time.Duration), new(time.Duration)
	q.sharedHost.of.clock = q.idleClock()
	return q
}

// Resize changes rates and sizes. Fair, and what a host is, must stay the same.
func (q *Hosts) Resize(config HostsConfig) {
	q.config, q.delay = config, delayTargetFor(config.Rate, config.ChargeDrops)
	quantum := config.Piece.Bytes
	if perHost := config.PerHost; perHost != nil {
		q.leak, q.piece = NewLeak(perHost.Rate, perHost.Burst), perHost.Rate.Over(Quantum)
		quantum = min(quantum, q.piece.Bytes)
		if delay := delayTargetFor(perHost.Rate, config.ChargeDrops); delay.target > q.delay.target {
			q.delay = delay
		}
	}
	q.quantum = int32(min(max(FullPacket, quantum), packet.MaxLength))
}

func (q *Hosts) idleClock() leakClock { return leakClock{ideal: -q.leak.burst, peak: -q.leak.burst} }

// Ready returns since when there has been a packet to pop, or from when there
// will be, or [Never] if the queue is empty.
func (q *Hosts) Ready() time.Duration {
	switch {
	case !q.lobby.packets.Empty():
		return q.lobby.since
	case q.round.members > 0:
		return q.since
	case q.lifted && len(q.agenda) > 0:
		return 0
	}
	return q.agenda.first()
}

// Lift ends the hosts' limits and delay control, so that the queue can be
// emptied at once and whole.
func (q *Hosts) Lift() { q.lifted = true }

// Marked returns how many packets were marked with ECN instead of being dropped.
func (q *Hosts) Marked() int64 { return q.marked }

// Tables returns the use of the tables of hosts and of their flows.
func (q *Hosts) Tables() (hosts, flows table.Use) { return q.hosts.Use(), q.flows.Use() }

// Age looks at n hosts and flows, and forgets the idle ones. New ones do the
// same, so this only keeps the counts current.
func (q *Hosts) Age(now time.Duration, n int) {
	q.hosts.Sweep(now, n)
	q.flows.Sweep(now, n)
}

// take removes segments from the head of a flow.
func (q *Hosts) take(h *host, f *flow, segments int) *packet.Packet {
	p := f.of.pop(q.pool, segments)
	load := LoadOf(p)
	h.of.waiting, q.waiting = h.of.waiting.Minus(load), q.waiting.Minus(load)
	return p
}

func (q *Hosts) charge(h *host, f *flow, p *packet.Packet) {
	h.charge(Bytes(p.Length()), q.quantum)
	f.charge(Bytes(p.Length()), q.quantum)
}

func (q *Hosts) dropHead(h *host, f *flow, segments int, cause Cause) {
	p := q.take(h, f, segments)
	// A flood that paid for its drops would get nothing through.
	if q.config.ChargeDrops && cause == Delayed {
		q.charge(h, f, p)
	}
	q.drop(p, cause)
}

// noteLength keeps track of the longest queues. Each is compared whenever it
// gains or sends a packet, so one that is missed is found within a round.
func (q *Hosts) noteLength(h *host, f *flow) {
	if h.of.longest == nil || f.of.waiting.Bytes > h.of.longest.of.waiting.Bytes {
		h.of.longest = f
	}
	if q.longest == nil || h.of.waiting.Bytes > q.longest.of.waiting.Bytes {
		q.longest = h
	}
}

// settleFlow takes a flow that has become empty out of its host's round.
func (q *Hosts) settleFlow(now time.Duration, h *host, f *flow) {
	if !f.of.packets.Empty() {
		return
	}
	flows := &h.of.flows
	flows.leave(f, q.quantum)
	if *f.of.expires = now; flows.members > 0 || f.of.codel.signals > 0 {
		*f.of.expires += memory
	}
	if h.of.longest == f {
		h.of.longest = flows.anyMember()
	}
}

// settleHost lets the table forget a host once that would change nothing.
func (q *Hosts) settleHost(now time.Duration, h *host) {
	if h.of.waiting.Packets > 0 || h.of.urgent {
		return
	}
	if q.longest == h {
		q.longest = nil
	}
	if q.round.members > 0 {
		now += memory
	}
	*h.of.expires = max(now, h.of.clock.due()+q.leak.burst)
}
