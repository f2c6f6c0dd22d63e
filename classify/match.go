package classify

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
)

// traits are what may differ between the packets of a flow.
type traits struct {
	size             uint16
	dscp, uploadDSCP uint8
	call             call.Kind
}

// decision is a class, with the packets of a flow for which it holds.
type decision struct {
	sizes            Range
	class            uint16
	rule             int16 // -1 for none
	dscp, uploadDSCP uint8
	call             call.Kind
	made             bool
}

// expire makes the next packet ask the rules again.
func (d *decision) expire() { d.sizes = Range{Low: 1} }

func (d *decision) covers(t traits) bool {
	return d.made && d.dscp == t.dscp && d.uploadDSCP == t.uploadDSCP && d.call == t.call && d.sizes.contains(t.size)
}

// RuleSet is the rules of all classes, made ready for one classifier.
type RuleSet struct {
	classes    [][]Rule
	places     []place // of each rule, by its bit
	matched    [][]bool
	generation uint16
	needOwners bool

	protocol, local, remote, localPort, remotePort, port, dscp, uploadDSCP, call axis
}

type place struct {
	class uint16
	rule  int16
}

// noPort is past the range of ports, so only rules that ask for none fit it.
const noPort = math.MaxUint16 + 1

// Compile indexes the rules of each class, so that finding a flow's class takes
// about as long with a thousand rules as with ten.
func Compile(classes [][]Rule) *RuleSet {
	s := &RuleSet{classes: classes}
	var all []*Rule
	for class, rules := range classes {
		s.matched = append(s.matched, make([]bool, len(rules)))
		for i := range rules {
			all, s.places = append(all, &rules[i]), append(s.places, place{uint16(class), int16(i)})
			s.needOwners = s.needOwners || rules[i].NeedsOwner()
		}
	}
	s.protocol = newAxis(all, func(r *Rule) []span { return valueSpans(r.Protocols) })
	s.local = newAxis(all, func(r *Rule) []span { return prefixSpans(r.Local) })
	s.remote = newAxis(all, func(r *Rule) []span { return prefixSpans(r.Remote) })
	s.localPort = newAxis(all, func(r *Rule) []span { return rangeSpans(r.LocalPorts) })
	s.remotePort = newAxis(all, func(r *Rule) []span { return rangeSpans(r.RemotePorts) })
	s.port = newAxis(all, func(r *Rule) []span { return rangeSpans(r.Ports) })
	s.dscp = newAxis(all, func(r *Rule) []span { return valueSpans(r.DSCPs) })
	s.uploadDSCP = newAxis(all, func(r *Rule) []span { return valueSpans(r.UploadDSCPs) })
	s.call = newAxis(all, func(r *Rule) []span { return valueSpans(r.Calls) })
	return s
}

func (s *RuleSet) noteMatch(d *decision) {
	if d.rule >= 0 {
		s.matched[d.class][d.rule] = true
	}
}

// Matched reports whether a class's rule has taken a packet.
func (c *Classifier) Matched(class, rule int) bool { return c.rules.matched[class][rule] }

// decide finds the first class with a rule that fits; the last takes the rest.
func (s *RuleSet) decide(key *packet.Flow, t traits, owner *Owner) decision {
	d := decision{sizes: Range{0, math.MaxUint16}, class: uint16(len(s.classes) - 1), rule: -1, dscp: t.dscp, uploadDSCP: t.uploadDSCP, call: t.call, made: true}
	near, far := uint64(noPort), uint64(noPort)
	if key.HasPorts {
		near, far = uint64(key.LocalPort), uint64(key.RemotePort)
	}
	var (
		protocol, kind        = s.protocol.atNumber(uint64(key.Protocol)), s.call.atNumber(uint64(t.call))
		dscp, uploadDSCP      = s.dscp.atNumber(uint64(t.dscp)), s.uploadDSCP.atNumber(uint64(t.uploadDSCP))
		local, remote         = s.local.at(pointOf(&key.Local)), s.remote.at(pointOf(&key.Remote))
		localPort, remotePort = s.localPort.atNumber(near), s.remotePort.atNumber(far)
		nearPort, farPort     = s.port.atNumber(near), s.port.atNumber(far)
	)
	for i := range protocol {
		fitting := protocol[i] & kind[i] & dscp[i] & uploadDSCP[i] & local[i] & remote[i] & localPort[i] & remotePort[i] & (nearPort[i] | farPort[i])
		for ; fitting != 0; fitting &= fitting - 1 {
			at := s.places[64*i+bits.TrailingZeros64(fitting)]
			rule := &s.classes[at.class][at.rule]
			if s.needOwners && !owner.fits(rule) {
				continue
			}
			sizes := rule.Sizes
			if d.sizes.narrow(t.size, sizes); len(sizes) == 0 || slices.ContainsFunc(sizes, func(r Range) bool { return r.contains(t.size) }) {
				d.class, d.rule = at.class, at.rule
				return d
			}
		}
	}
	return d
}

func (r Range) contains(v uint16) bool { return r.Low <= v && v <= r.High }

// narrow shrinks r around v until no edge of the given ranges lies inside it.
func (r *Range) narrow(v uint16, ranges []Range) {
	for _, other := range ranges {
		switch {
		case v < other.Low:
			r.High = min(r.High, other.Low-1)
		case v > other.High:
			r.Low = max(r.Low, other.High+1)
		default:
			r.Low, r.High = max(r.Low, other.Low), min(r.High, other.High)
		}
	}
}
