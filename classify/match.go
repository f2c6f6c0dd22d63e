package classify

import (
	"math"
	"net/netip"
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

func (d *decision) covers(t traits) bool {
	return d.made && d.dscp == t.dscp && d.uploadDSCP == t.uploadDSCP && d.call == t.call && d.sizes.contains(t.size)
}

// ruleSet is the rules of all classes.
type ruleSet struct {
	classes    [][]Rule
	matched    [][]bool
	generation uint16
}

func newRuleSet(classes [][]Rule, generation uint16) *ruleSet {
	s := &ruleSet{classes: classes, generation: generation}
	for _, rules := range classes {
		s.matched = append(s.matched, make([]bool, len(rules)))
	}
	return s
}

func (s *ruleSet) noteMatch(d *decision) {
	if d.rule >= 0 {
		s.matched[d.class][d.rule] = true
	}
}

// Matched reports whether a class's rule has taken a packet.
func (c *Classifier) Matched(class, rule int) bool { return c.rules.matched[class][rule] }

// decide finds the first class with a rule that fits; the last takes the rest.
func (s *ruleSet) decide(key *packet.Flow, t traits) decision {
	d := decision{sizes: Range{0, math.MaxUint16}, rule: -1, dscp: t.dscp, uploadDSCP: t.uploadDSCP, call: t.call, made: true}
	for class, rules := range s.classes {
		d.class = uint16(class)
		for i := range rules {
			rule := &rules[i]
			if fitsValue(rule.Calls, t.call) && fitsValue(rule.DSCPs, t.dscp) && fitsValue(rule.UploadDSCPs, t.uploadDSCP) && rule.fitsFlow(key) {
				if d.sizes.narrow(t.size, rule.Sizes); fitsRange(rule.Sizes, t.size) {
					d.rule = int16(i)
					return d
				}
			}
		}
	}
	return d
}

func (r *Rule) fitsFlow(key *packet.Flow) bool {
	if !key.HasPorts && len(r.LocalPorts)+len(r.RemotePorts)+len(r.Ports) > 0 {
		return false
	}
	return fitsValue(r.Protocols, key.Protocol) &&
		fitsRange(r.LocalPorts, key.LocalPort) && fitsRange(r.RemotePorts, key.RemotePort) &&
		(fitsRange(r.Ports, key.LocalPort) || fitsRange(r.Ports, key.RemotePort)) &&
		fitsPrefix(r.Local, key.Local) && fitsPrefix(r.Remote, key.Remote)
}

func fitsValue[T comparable](values []T, v T) bool {
	return len(values) == 0 || slices.Contains(values, v)
}

func fitsRange(ranges []Range, v uint16) bool {
	return len(ranges) == 0 || slices.ContainsFunc(ranges, func(r Range) bool { return r.contains(v) })
}

func fitsPrefix(prefixes []netip.Prefix, address packet.Address) bool {
	if len(prefixes) == 0 {
		return true
	}
	addr := address.Addr()
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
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
