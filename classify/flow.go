package classify

import (
	"time"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

type flowEntry = table.Entry[packet.Flow, flow]

// flow is what is remembered about one direction of a conversation.
type flow struct {
	lastSeen       time.Duration
	restsUntil     time.Duration // its detector, which need not be shown its packets meanwhile
	packets, bytes int64
	callPackets    int64
	call           *callEntry // stale unless its key is the flow's
	nat            natState
	decision       decision
	generation     uint16 // of the rules by which decision and tallies count
	tallies        [3]tally
}

// tally counts the packets of a flow that went to one class, and by which rule.
type tally struct {
	packets uint32
	rule    int16
	class   uint16
}

// count adds a packet. With more classes than tallies, the smallest is taken
// over, which keeps the largest right (Metwally's space-saving).
func (f *flow) count(p *packet.Packet) {
	f.packets += int64(p.Segments())
	f.bytes += int64(p.Length())
	t := &f.tallies[0]
	if t.class != f.decision.class {
		t = f.tallyToUse()
	}
	t.class, t.rule = f.decision.class, f.decision.rule
	if t.packets += uint32(p.Segments()); t.packets >= 1<<31 {
		for i := range f.tallies {
			f.tallies[i].packets /= 2
		}
	}
}

func (f *flow) tallyToUse() *tally {
	smallest := &f.tallies[0]
	for i := range f.tallies {
		if t := &f.tallies[i]; t.class == f.decision.class && t.packets > 0 {
			return t
		} else if t.packets < smallest.packets {
			smallest = t
		}
	}
	return smallest
}

// Moved records that so many waiting packets have followed a verdict from
// another class.
func (c *Classifier) Moved(tag packet.Tag, v *Verdict, packets int) {
	if v.From == v.Class {
		return
	}
	tallies := &c.flows.At(tag.Flow).Value.tallies
	for i := range tallies {
		switch t := &tallies[i]; {
		case t.packets == 0:
		case int(t.class) == v.From:
			t.packets -= min(t.packets, uint32(packets))
		case int(t.class) == v.Class:
			t.packets += uint32(packets)
		}
	}
}

// FlowReport describes one direction of a conversation.
type FlowReport struct {
	// Flow is as in the packets. Local and LocalPort are as before translation.
	Flow      packet.Flow
	Local     packet.Address
	LocalPort uint16
	// Owner is nil unless a rule needs it and it is known.
	Owner *Owner

	Packets, Bytes int64
	Idle           time.Duration
	// Class is where most of its packets went, and Rule the index of the class's
	// rule that sent the last of them there, or -1 if none had to.
	Class, Rule int

	// CallPackets is how many packets were taken for audio or video. Call and
	// Service are about those.
	CallPackets int64
	Call        call.Report
	Service     Service
}

// Report fills the slice with flows, and returns how many. It starts at the
// cursor, zero at first, and returns the next, zero at the end. It looks at no
// more flows than the slice holds, so that a packet loop can call it.
func (c *Classifier) Report(now time.Duration, cursor int, reports []FlowReport) (n, next int) {
	for range reports {
		entry := c.flows.At(uint32(cursor + 1))
		if entry == nil {
			return n, 0
		}
		if cursor++; entry.Expires >= now && entry.Value.packets > 0 {
			c.renew(entry)
			reports[n] = entry.Value.report(now, &entry.Key)
			reports[n].Owner = c.ownerOf(entry.Number())
			n++
		}
	}
	return n, cursor
}

func (f *flow) report(now time.Duration, key *packet.Flow) FlowReport {
	most := f.tallies[0]
	for _, t := range f.tallies {
		if t.packets > most.packets {
			most = t
		}
	}
	r := FlowReport{
		Flow: *key, Local: key.Local, LocalPort: key.LocalPort, Packets: f.packets, Bytes: f.bytes,
		Idle: now - f.lastSeen, Class: int(most.class), Rule: int(most.rule), CallPackets: f.callPackets,
	}
	if f.nat.known {
		r.Local, r.LocalPort = f.nat.local, f.nat.localPort
	}
	if state := f.callState(key); state != nil {
		r.Call, r.Service = state.detector.Report(), state.service
	}
	return r
}
