package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

const (
	// MaxCalls is how many flows a [Calls] queue tells apart. Further ones share a
	// queue, and are never admitted.
	MaxCalls = 1 << 13
	// So that a flood leaves places for calls, a flow gets none for its opening
	// packets past the first of these, and one local host has the second at most.
	placesForOpenings, placesOfOneHost = MaxCalls / 2, MaxCalls * 3 / 4
	// An admitted flow overflows for its length only if it holds this part of the bucket.
	hogDivisor = 4
)

// CallsConfig describes a [Calls] queue.
type CallsConfig struct {
	// Capacity is how much may wait in all. The excess comes from flows that
	// are not admitted, then from one that holds a quarter, then from the newer.
	Capacity Size
	Overflow Overflow
	// Admission may be shared with other queues of the link. Rate, in bits a
	// second on the wire, is the most of it that this queue can use.
	Admission *Admission
	Rate      Rate
}

// Calls is a queue for flows that do not slow down. Those that its [Admission]
// admits take turns; the others take turns at what is left.
type Calls struct {
	config CallsConfig
	pool   *packet.Pool
	drop   Drop

	flows            *table.Table[packet.Flow, turn[callState]]
	shared           turn[callState]
	admitted, others tier
	frames           frames
	waiting          Load
	since            time.Duration
	shield           shield
	placed           int                 // the sum of places
	places           [callerSlots]uint16 // that each caller has in flows
	// The admission keeps these two.
	left    float64 // bits a second
	counted CallCount
}

// CallCount is how many flows that are sending have been admitted, and how many do not fit.
type CallCount struct{ Admitted, Refused int }

func (c *CallCount) add(admitted bool) {
	if admitted {
		c.Admitted++
	} else {
		c.Refused++
	}
}

type callState struct {
	line
	demand   demand
	queue    *Calls
	expires  *time.Duration
	caller   caller
	admitted bool
	// refused says that it has been measured, and does not fit.
	refused bool
}

// tier is flows with packets that take turns.
type tier struct {
	roundRobin[callState]
	longest *turn[callState] // of those that were touched lately; nil only without members
}

const callQuantum = int32(FullPacket)

func (t *tier) noteLength(f *turn[callState]) {
	if t.longest == nil || f.of.waiting.Bytes > t.longest.of.waiting.Bytes {
		t.longest = f
	}
}

func (t *tier) add(f *turn[callState]) {
	saved := t.saved(f, false, callQuantum)
	t.join(f, min(saved, callQuantum), saved >= callQuantum)
	t.noteLength(f)
}

func (t *tier) remove(f *turn[callState]) {
	if t.leave(f, callQuantum); t.longest == f {
		t.longest = t.anyMember()
	}
}

// due returns the flow whose turn it is. Sparse flows that stand in line are a
// crowd, which would starve the others if it went ahead of older packets.
func (t *tier) due(now time.Duration) *turn[callState] {
	f := t.next(callQuantum)
	if arrived := f.of.packets.Head().Arrived; now-arrived > codelTarget && f == t.sparse.first && t.bulk.first != nil {
		if other := t.nextInBulk(callQuantum); other.of.packets.Head().Arrived < arrived {
			return other
		}
	}
	return f
}

// NewCalls returns an empty queue, which cuts super-packets through the pool.
func NewCalls(pool *packet.Pool, config CallsConfig, drop Drop) *Calls {
	q := &Calls{
		config: config, pool: pool, drop: drop, since: Never,
		flows: table.New[packet.Flow, turn[callState]](MaxCalls),
	}
	q.shared.of.refused = true
	return q
}

// Ready returns since when there has been a packet to pop, or [Never].
func (q *Calls) Ready() time.Duration {
	if q.waiting.Packets == 0 {
		return Never
	}
	return q.since
}

// Count returns the admission's latest count.
func (q *Calls) Count() CallCount { return q.counted }

// Table returns the use of the table of flows.
func (q *Calls) Table() table.Use { return q.flows.Use() }

// Age looks at n flows and forgets the idle ones, which keeps the counts current.
func (q *Calls) Age(now time.Duration, n int) {
	q.config.Admission.review(now)
	q.flows.Sweep(now, n)
}

// HasAdmitted reports whether the next packet is an admitted flow's.
func (q *Calls) HasAdmitted() bool { return q.admitted.members > 0 }

func (q *Calls) tierOf(f *turn[callState]) *tier {
	if f.of.admitted {
		return &q.admitted
	}
	return &q.others
}

func (q *Calls) setAdmitted(f *turn[callState], admitted bool) {
	if f.next == nil || f.of.admitted == admitted {
		f.of.admitted = admitted
		return
	}
	q.tierOf(f).remove(f)
	f.of.admitted = admitted
	q.tierOf(f).add(f)
}

// Push takes ownership of a parsed packet that arrives now.
func (q *Calls) Push(now time.Duration, key *packet.Flow, p *packet.Packet) {
	if q.waiting.Packets == 0 {
		q.since = now
	}
	f := q.find(now, key, p)
	p.Urgent = p.Urgent && !f.of.refused
	f.of.demand.add(now, q.config.Admission.overhead.LoadOf(p))
	if q.config.Capacity.overfull(q.waiting.Plus(LoadOf(p))) && q.shields(f, q.others.longest, q.admitted.longest) {
		if q.shield.letsIn(q.waiting, f.of.admitted || f.of.packets.Empty()) {
			q.add(f, p)
		} else {
			q.drop(p, Overflowed)
		}
		return
	}
	for q.config.Capacity.overfull(q.waiting.Plus(LoadOf(p))) && q.pushOutFor(f, p) {
		continue
	}
	if q.config.Overflow == DropFrame {
		var removed Load
		p, removed = q.frames.of(p.Tag).fit(&f.of.line, q.config.Capacity, q.waiting, q.pool, p, q.drop)
		q.took(f, removed)
	} else {
		p = KeepSegments(q.pool, p, q.config.Capacity.admits(q.waiting, p), q.drop, Overflowed)
	}
	if p != nil {
		q.add(f, p)
	}
}

func (q *Calls) add(f *turn[callState], p *packet.Packet) {
	f.of.push(p)
	q.waiting = q.waiting.Plus(LoadOf(p))
	if f.next == nil {
		q.tierOf(f).add(f)
	}
	q.tierOf(f).noteLength(f)
}

func (q *Calls) find(now time.Duration, key *packet.Flow, p *packet.Packet) *turn[callState] {
	admission := q.config.Admission
	admission.review(now)
	if entry := q.flows.Find(now, key); entry != nil {
		return &entry.Value
	}
	from := callerOf(&key.Local)
	if p.Opening && q.placed >= placesForOpenings || q.places[from] >= placesOfOneHost {
		return &q.shared
	}
	entry, _ := q.flows.Get(now, key)
	if entry == nil {
		return &q.shared
	}
	f := &entry.Value
	entry.Expires = Never // until the admission lets go of it
	f.of = callState{queue: q, expires: &entry.Expires, caller: from, demand: demand{began: now, lastSeen: now}}
	f.deficit = callQuantum
	admission.flows = append(admission.flows, f)
	q.places[from]++
	q.placed++
	return f
}

// forget lets the table reuse the place of a flow without packets.
func (q *Calls) forget(f *turn[callState]) {
	*f.of.expires = -1
	q.places[f.of.caller]--
	q.placed--
}

// Relieve is like [Hosts.Relieve], and spares admitted flows.
func (q *Calls) Relieve(time.Duration) bool {
	victim := q.others.longest
	if victim == nil || q.shields(victim) {
		return false
	}
	q.drop(q.take(victim, victim.of.packets.Head().Segments()), Overflowed)
	return true
}

// victimFor returns the other flow that should give way to a packet of f, or nil.
func (q *Calls) victimFor(f *turn[callState], p *packet.Packet) *turn[callState] {
	longest := q.others.longest
	if f.of.admitted {
		if longest != nil {
			return longest
		}
		if longest = q.admitted.longest; longest != nil && longest.of.waiting.Bytes*hogDivisor < q.waiting.Bytes {
			return q.admittedAfter(f)
		}
	}
	if longest == nil || longest.of.waiting.Bytes <= f.of.waiting.Bytes+Bytes(p.Length()) {
		return nil
	}
	return longest
}

// pushOutFor drops from the head of the flow that should give way to a packet
// of f, and reports false if that is the packet itself.
func (q *Calls) pushOutFor(f *turn[callState], p *packet.Packet) bool {
	victim := q.victimFor(f, p)
	if victim == nil {
		if victim = f; q.config.Overflow != DropOldest || f.of.packets.Empty() {
			return false
		}
	}
	for tag := victim.of.packets.Head().Tag; ; {
		q.drop(q.take(victim, 1), Overflowed)
		if q.config.Overflow != DropFrame || tag.Frame == 0 || victim.of.packets.Empty() || victim.of.packets.Head().Tag != tag {
			return true
		}
	}
}

// admittedAfter returns a waiting flow that began after f, or nil. It looks only
// at the ends of the rounds, which in a crowd of newcomers is enough.
func (q *Calls) admittedAfter(f *turn[callState]) (newest *turn[callState]) {
	const looks = 4
	began := f.of.demand.began
	for _, other := range [...]*turn[callState]{q.admitted.sparse.first, q.admitted.bulk.first} {
		for i := 0; other != nil && i < looks; i++ {
			if other = other.previous; other.of.demand.began > began && !q.shield.covers(&other.of.line) {
				newest, began = other, other.of.demand.began
			}
		}
	}
	return newest
}

func (q *Calls) take(f *turn[callState], segments int) *packet.Packet {
	p := f.of.pop(q.pool, segments)
	q.took(f, LoadOf(p))
	return p
}

func (q *Calls) took(f *turn[callState], load Load) {
	q.waiting = q.waiting.Minus(load)
	if f.next != nil && f.of.packets.Empty() {
		q.tierOf(f).remove(f)
	}
}

// Pop returns the next packet of a queue that is ready, cut down to the piece's
// size or to one segment. The caller owns it.
func (q *Calls) Pop(now time.Duration, piece Size) *packet.Packet {
	from := &q.others
	if q.HasAdmitted() {
		from = &q.admitted
	}
	f := from.due(now)
	from.noteLength(f)
	p := q.take(f, piece.segments(f.of.packets.Head()))
	f.charge(Bytes(p.Length()), callQuantum)
	return p
}

// Withdraw is like [FIFO.Withdraw].
func (q *Calls) Withdraw(now time.Duration, key *packet.Flow, stream packet.Tag, to *packet.Queue) (work int) {
	entry := q.flows.Find(now, key)
	if entry == nil {
		return 0
	}
	f := &entry.Value
	work = int(f.of.waiting.Packets)
	q.took(f, f.of.remove(belongingTo(stream), to.Push))
	return work
}
