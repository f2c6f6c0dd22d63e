// Package classify sorts packets into flows, and flows into classes by rules.
//
// It reads no clock: every time is a [time.Duration] since an origin of the
// caller's choice, and never less than in the call before.
package classify

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

const (
	// MaxFlows is the size of the flow table. Past it the flows that have been
	// idle longest are forgotten, and looked up afresh when they return.
	MaxFlows = 1 << 17
	// FlowTimeout is how long an idle flow is remembered.
	FlowTimeout = time.Minute
	// sweepEntries is how many flows one call of Age looks at.
	sweepEntries = 128
)

// flow is what is remembered about a flow.
type flow struct {
	decision decision
	nat      natState
}

// Options describes where a classifier stands. The zero value suits upload
// without address translation.
type Options struct {
	// Download makes a packet's destination the local side, not its source.
	Download bool
	// UploadMarks is shared by the classifiers of both directions. Without it,
	// rules see every conversation of a download as unmarked.
	UploadMarks *UploadMarks
	// NAT finds the host behind a translated local address.
	NAT NAT
}

// Classifier classifies the packets of one direction. It is not safe for
// concurrent use.
type Classifier struct {
	options   Options
	classes   [][]Rule
	flows     *table.Table[packet.Flow, flow]
	datagrams *table.Table[datagramKey, datagram]
	pen       pen
	unparsed  int64
	questions int // that the NAT has yet to answer
}

// New returns a classifier for the classes with the given rules. The first
// class with a rule that fits takes a packet, and the last takes all others.
func New(classes [][]Rule, options Options) *Classifier {
	return &Classifier{
		options:   options,
		classes:   classes,
		flows:     table.New[packet.Flow, flow](MaxFlows),
		datagrams: table.New[datagramKey, datagram](maxDatagrams),
	}
}

// Classify parses p and returns the index of its class. It sets key to the
// flow, with the local side as it is before translation.
//
// A fragment that comes before its datagram's first cannot be classified yet,
// nor can a new flow's packets before the [NAT] has answered.
// Then ok is false, and the classifier owns p until [Classifier.Released]
// returns it.
func (c *Classifier) Classify(now time.Duration, p *packet.Packet, key *packet.Flow) (class int, ok bool) {
	var h packet.Headers
	if !p.Parse(&h) {
		c.unparsed++
		*key = packet.Flow{}
		return len(c.classes) - 1, true
	}
	size := uint16(min(p.SegmentLength(), math.MaxUint16))
	if h.Fragment != packet.Whole && !c.likeFirstFragment(now, p, &h, &size) {
		return 0, false
	}
	*key = packet.Flow{
		Local: h.Source, Remote: h.Destination, LocalPort: h.SourcePort, RemotePort: h.DestinationPort,
		Protocol: h.Protocol, HasPorts: h.HasPorts,
	}
	if c.options.Download {
		key.Local, key.LocalPort, key.Remote, key.RemotePort = key.Remote, key.RemotePort, key.Local, key.LocalPort
	}
	entry, _ := c.flows.Take(now, key)
	idle := now - (entry.Expires - FlowTimeout)
	entry.Expires = now + FlowTimeout
	f := &entry.Value
	m := c.marksOf(now, key, f, h.DSCP)
	if c.options.NAT != nil && !c.translate(now, idle, key, f, p) {
		return 0, false
	}
	if !f.decision.covers(m, size) {
		f.decision = decide(c.classes, key, m, size)
	}
	return int(f.decision.class), true
}

// marksOf passes a conversation's upload mark from one direction to the other.
func (c *Classifier) marksOf(now time.Duration, key *packet.Flow, f *flow, dscp uint8) marks {
	shared := c.options.UploadMarks
	switch {
	case c.options.Download && shared != nil:
		return marks{own: dscp, upload: shared.lookUp(now, key)}
	case c.options.Download:
		return marks{own: dscp}
	case shared != nil && (dscp != 0 || !f.decision.made || f.decision.marks.own != 0):
		shared.record(now, key, dscp)
	}
	return marks{own: dscp, upload: dscp}
}

// Released returns a packet that was held and is to be classified again, or
// nil. To keep packets in order, call it until it returns nil after each
// Classify that holds a packet, at [Classifier.WakeAt], and when the [NAT] has
// an answer.
func (c *Classifier) Released(now time.Duration) *packet.Packet {
	if c.questions > 0 {
		c.takeAnswers(now)
	}
	return c.pen.next(now)
}

// WakeAt returns when the next held packet stops waiting; the largest duration
// when none is held.
func (c *Classifier) WakeAt() time.Duration { return c.pen.deadline() }

// Age forgets some idle flows. New flows do the same, so this only keeps
// [Classifier.Flows] current.
func (c *Classifier) Age(now time.Duration) { c.flows.Sweep(now, sweepEntries) }

// Flows returns the number of flows in the table.
func (c *Classifier) Flows() int { return c.flows.Len() }

// Unparsed returns the number of packets that were no well-formed IP.
func (c *Classifier) Unparsed() int64 { return c.unparsed }
