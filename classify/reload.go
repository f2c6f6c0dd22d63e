package classify

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
)

// SetRules replaces the classes. Flows keep their counts, translations and
// calls. Packets that wait in the old classes should be given to Reclassify.
func (c *Classifier) SetRules(rules *RuleSet) {
	rules.generation = c.rules.generation + 1
	c.use(rules)
}

func (c *Classifier) use(rules *RuleSet) {
	c.rules, c.asking = rules, c.options.NAT != nil && (rules.needOwners || !c.options.OwnersOnly)
	if c.asking && rules.needOwners && c.owners == nil {
		c.owners = make([]*Owner, MaxFlows+1)
	}
}

// renew brings a flow up to the rules in force, when it is next looked at.
func (c *Classifier) renew(entry *flowEntry) {
	if entry.Value.generation != c.rules.generation {
		c.redecide(entry)
	}
}

func (c *Classifier) redecide(entry *flowEntry) {
	onWire, f := &entry.Key, &entry.Value
	if !c.rules.needOwners {
		c.setOwner(entry.Number(), nil)
		f.nat.settled = false
	}
	f.generation = c.rules.generation
	if f.packets == 0 {
		return
	}
	last, key := f.decision, f.queuedAs(onWire)
	f.decision = c.rules.decide(&key, traits{uint16(min(f.bytes/f.packets, math.MaxUint16)), last.dscp, last.uploadDSCP, last.call}, c.ownerOf(entry.Number()))
	f.decision.expire() // so that the next packet counts as a match
	f.tallies = [len(f.tallies)]tally{{1, f.decision.rule, f.decision.class}}
	if state := f.callState(onWire); state != nil {
		clear(state.classes[:])
	}
}

// queuedAs returns the key under which the flow's packets have been queued.
func (f *flow) queuedAs(onWire *packet.Flow) packet.Flow {
	key := *onWire
	if f.nat.known && !f.nat.news {
		key.Local, key.LocalPort = f.nat.local, f.nat.localPort
	}
	return key
}

// Reclassify returns the class and the flow that the rules now give a packet
// that was classified before. It counts nothing.
func (c *Classifier) Reclassify(now time.Duration, p *packet.Packet, key *packet.Flow) (class int) {
	var h packet.Headers
	if *key = (packet.Flow{}); p.Tag.Flow == 0 || !p.Parse(&h) {
		return len(c.rules.classes) - 1
	}
	t := traits{size: uint16(min(p.SegmentLength(), math.MaxUint16)), dscp: p.Mark, uploadDSCP: p.Mark}
	if p.Signalling {
		t.call = call.Signalling
	}
	entry := c.flows.At(p.Tag.Flow)
	if c.setFlow(key, &h); h.Fragment != packet.LaterFragment && entry.Key != *key {
		// The flow has been forgotten while its packet waited.
		if entry = c.flows.Find(now, key); entry == nil {
			return int(c.rules.decide(key, t, nil).class)
		}
	}
	f := &entry.Value
	c.renew(entry)
	if *key = f.queuedAs(&entry.Key); c.options.Download {
		t.uploadDSCP = f.decision.uploadDSCP
	}
	state, stream := f.callState(&entry.Key), p.Tag.Stream
	if p.Signalling {
		state = nil
	} else if state != nil {
		stream = state.streamOf(p.Tag)
		t.call = state.kinds[stream]
	}
	if !f.decision.covers(t) {
		f.decision = c.rules.decide(key, t, c.ownerOf(entry.Number()))
	}
	c.rules.noteMatch(&f.decision)
	if state != nil {
		state.classes[stream] = f.decision.class + 1
	}
	return int(f.decision.class)
}
