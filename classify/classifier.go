// Package classify sorts packets into flows, and flows into classes by rules.
//
// It reads no clock: every time is a [time.Duration] since an origin of the
// caller's choice, and never less than in the call before.
package classify

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

const (
	// MaxFlows is the size of the flow table. Past it the flows that have been
	// idle longest are forgotten, and looked up afresh when they return.
	MaxFlows = 1 << 16
	// FlowTimeout is how long an idle flow is remembered.
	FlowTimeout = time.Minute
	// openingPackets is how many packets of a flow do not yet show that it lasts.
	openingPackets = 2
	// leastCallMark is CS4. The marks of video and voice are from there up (RFC 4594).
	leastCallMark = 32
	// sweepEntries is how many flows one call of Age looks at.
	sweepEntries = 128
)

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
	// OwnersOnly says that no address is translated, so that NAT is asked only
	// while a rule needs an [Owner].
	OwnersOnly bool
	// KeepFlows forgets no flow, however many and however idle, so that all can
	// be reported. It is for input that ends.
	KeepFlows bool
}

// Verdict is where a packet belongs.
type Verdict struct {
	Class int
	// Flow has the local side as it is before translation.
	Flow packet.Flow
	// From is -1, unless the packet's whole stream has just changed class or
	// key, as when a call is recognised. Then its earlier packets are in that class,
	// under the key FromFlow.
	From     int
	FromFlow packet.Flow
}

// Classifier classifies the packets of one direction. It is not safe for
// concurrent use.
type Classifier struct {
	options   Options
	rules     *RuleSet
	flows     *table.Table[packet.Flow, flow]
	calls     *table.Table[packet.Flow, callState]
	datagrams *table.Table[datagramKey, datagram]
	pen       pen
	unparsed  int64
	questions int  // that the NAT has yet to answer
	asking    bool // the NAT, about each new flow
	// owners is by flow number, and nil until a rule needs it, which keeps flows small.
	owners []*Owner
}

// New returns a classifier for the classes with the given rules. The first
// class with a rule that fits takes a packet, and the last takes all others.
func New(classes [][]Rule, options Options) *Classifier {
	flows, watched := MaxFlows, MaxWatched
	if options.KeepFlows {
		flows, watched = table.MostEntries, table.MostEntries
	}
	c := &Classifier{
		options:   options,
		flows:     table.New[packet.Flow, flow](flows),
		calls:     table.New[packet.Flow, callState](watched),
		datagrams: table.New[datagramKey, datagram](maxDatagrams),
	}
	c.use(Compile(classes))
	return c
}

// Classify parses and tags p, and fills in the verdict.
//
// A fragment that comes before its datagram's first cannot be classified yet,
// nor can a new flow's packets before the [NAT] has answered. Then Classify
// reports false, and owns p until [Classifier.Released] returns it.
func (c *Classifier) Classify(now time.Duration, p *packet.Packet, v *Verdict) bool {
	var h packet.Headers
	if v.From = -1; !p.Parse(&h) {
		c.unparsed++
		v.Class, v.Flow = len(c.rules.classes)-1, packet.Flow{}
		return true
	}
	t := traits{size: uint16(min(p.SegmentLength(), math.MaxUint16))}
	var whole *datagram
	if h.Fragment != packet.Whole {
		if whole = c.likeFirstFragment(now, p, &h, &t.size); whole == nil {
			return false
		}
	}
	c.setFlow(&v.Flow, &h)
	entry, fresh := c.flows.Take(now, &v.Flow)
	f := &entry.Value
	c.renew(entry)
	stale := fresh || now-f.lastSeen > trustedIdle
	entry.Expires, f.lastSeen = c.expiry(now, FlowTimeout), now
	t.dscp, t.uploadDSCP = h.DSCP, c.uploadMark(now, &v.Flow, f, h.DSCP)
	if c.asking && !c.translate(now, stale, &v.Flow, entry, p, &h) {
		return false
	}

	var media call.Verdict
	var state *callState
	if h.Fragment == packet.LaterFragment {
		media, state = whole.media, f.callState(&entry.Key)
	} else if h.Protocol == packet.UDP && (now >= f.restsUntil || call.MayWake(p.IP()[min(h.Transport+packet.UDPHeaderLength, len(p.IP())):])) && c.hasRoomToWatch(f) {
		if media, state = c.observe(now, &entry.Key, f, p, &h), &f.call.Value; whole != nil {
			whole.media = media
		}
	}
	t.call, p.Tag = media.Kind, packet.Tag{Flow: entry.Number(), Stream: media.Stream, Frame: media.Frame}
	p.Signalling, p.Mark = media.Kind == call.Signalling, h.DSCP
	p.Opening = f.packets < openingPackets
	p.Urgent = media.Stream != 0 || h.Protocol == packet.UDP && max(t.dscp, t.uploadDSCP) >= leastCallMark && !p.Opening
	if p.Urgent {
		entry.Expires = c.expiry(now, FlowTimeout+f.tenure())
	}
	c.sort(&entry.Key, f, t, p, v, state)
	return true
}

func (c *Classifier) setFlow(key *packet.Flow, h *packet.Headers) {
	local, localPort, remote, remotePort := &h.Source, h.SourcePort, &h.Destination, h.DestinationPort
	if c.options.Download {
		local, localPort, remote, remotePort = remote, remotePort, local, localPort
	}
	key.Local.Set(local)
	key.Remote.Set(remote)
	key.LocalPort, key.RemotePort, key.Protocol, key.HasPorts = localPort, remotePort, h.Protocol, h.HasPorts
}

func (c *Classifier) expiry(now, timeout time.Duration) time.Duration {
	if c.options.KeepFlows {
		return math.MaxInt64
	}
	return now + timeout
}

// sort finds the class, and whether the packets before this one must follow it there.
func (c *Classifier) sort(onWire *packet.Flow, f *flow, t traits, p *packet.Packet, v *Verdict, state *callState) {
	if f.nat.news || !f.decision.covers(t) {
		before := f.decision
		f.decision = c.rules.decide(&v.Flow, t, c.ownerOf(p.Tag.Flow))
		c.rules.noteMatch(&f.decision)
		remarked := before.uploadDSCP != t.uploadDSCP && before.dscp == t.dscp
		switch {
		case before.made && f.nat.news && v.Flow != *onWire:
			v.From, v.FromFlow = int(before.class), *onWire
		case before.made && (remarked || f.nat.newOwner) && before.class != f.decision.class:
			v.From, v.FromFlow = int(before.class), v.Flow
		}
		f.nat.news, f.nat.newOwner = false, false
	}
	v.Class = int(f.decision.class)
	f.count(p)
	if p.Tag.Stream != 0 {
		f.callPackets += int64(p.Segments())
	}
	if state != nil && t.call != call.Signalling {
		state.kinds[p.Tag.Stream] = t.call
		if from := state.followStream(p.Tag.Stream, f.decision.class); from >= 0 && v.From < 0 {
			v.From, v.FromFlow = from, v.Flow
		}
	}
}

// uploadMark passes a conversation's upload mark from one direction to the other.
func (c *Classifier) uploadMark(now time.Duration, key *packet.Flow, f *flow, dscp uint8) uint8 {
	shared := c.options.UploadMarks
	switch {
	case c.options.Download && shared != nil:
		return shared.lookUp(now, key)
	case c.options.Download:
		return 0
	case shared != nil && (dscp != 0 || !f.decision.made || f.decision.dscp != 0):
		shared.record(now, key, dscp)
	}
	return dscp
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

// Holding reports whether [Classifier.Released] has anything to do.
func (c *Classifier) Holding() bool { return c.questions > 0 || c.pen.held > 0 }

// WakeAt returns when the next held packet stops waiting; the largest duration
// when none is held.
func (c *Classifier) WakeAt() time.Duration { return c.pen.deadline() }

// Age forgets some idle flows. New flows do the same, so this only keeps
// the counts current.
func (c *Classifier) Age(now time.Duration) {
	c.flows.Sweep(now, sweepEntries)
	c.calls.Sweep(now, sweepEntries/8)
	c.datagrams.Sweep(now, sweepEntries/8)
}

// Tables returns the use of the tables of flows, of UDP flows that are watched
// for calls, and of fragmented datagrams.
func (c *Classifier) Tables() (flows, watched, fragments table.Use) {
	return c.flows.Use(), c.calls.Use(), c.datagrams.Use()
}

// Flows returns the number of flows in the table.
func (c *Classifier) Flows() int { return c.flows.Len() }

// Unparsed returns the number of packets that were no well-formed IP.
func (c *Classifier) Unparsed() int64 { return c.unparsed }
