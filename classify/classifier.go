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
	sweepEntries = 256
)

// Key identifies a flow: the 5-tuple, from the local side's point of view.
type Key struct {
	Local, Remote         packet.Address
	LocalPort, RemotePort uint16
	Protocol              uint8
	HasPorts              bool
}

// flow is what is remembered about a flow.
type flow struct {
	decision decision
}

// Classifier classifies the packets of one direction. It is not safe for
// concurrent use.
type Classifier struct {
	classes   [][]Rule
	flows     *table.Table[Key, flow]
	datagrams *table.Table[datagramKey, datagram]
	pen       pen
	unparsed  int64
}

// New returns a classifier for the classes with the given rules. The first
// class with a rule that fits takes a packet, and the last takes all others.
func New(classes [][]Rule) *Classifier {
	return &Classifier{
		classes:   classes,
		flows:     table.New[Key, flow](MaxFlows),
		datagrams: table.New[datagramKey, datagram](maxDatagrams),
	}
}

// Classify parses p and returns the index of its class.
//
// A fragment that comes before its datagram's first cannot be classified yet.
// Then ok is false, and the classifier owns p until [Classifier.Released]
// returns it.
func (c *Classifier) Classify(now time.Duration, p *packet.Packet) (class int, ok bool) {
	var h packet.Headers
	if !p.Parse(&h) {
		c.unparsed++
		return len(c.classes) - 1, true
	}
	size := uint16(min(p.SegmentLength(), math.MaxUint16))
	if h.Fragment != packet.Whole && !c.likeFirstFragment(now, p, &h, &size) {
		return 0, false
	}
	key := Key{h.Source, h.Destination, h.SourcePort, h.DestinationPort, h.Protocol, h.HasPorts}
	entry, _ := c.flows.Take(now, &key)
	entry.Expires = now + FlowTimeout
	f := &entry.Value
	if !f.decision.covers(h.DSCP, size) {
		f.decision = decide(c.classes, &key, h.DSCP, size)
	}
	return int(f.decision.class), true
}

// Released returns a packet that was held and is to be classified again, or
// nil. To keep packets in order, call it until it returns nil after each
// Classify that holds a packet, and at [Classifier.WakeAt].
func (c *Classifier) Released(now time.Duration) *packet.Packet { return c.pen.next(now) }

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
