package classify

import (
	"math"
	"net/netip"
	"slices"

	"github.com/weir-shaper/weir/packet"
)

// marks are a packet's own DSCP and that of its conversation's upload.
type marks struct{ own, upload uint8 }

// decision is a class, with the packets of a flow for which it holds.
type decision struct {
	sizes Range
	class uint16
	marks marks
	made  bool
}

func (d *decision) covers(m marks, size uint16) bool {
	return d.made && d.marks == m && d.sizes.contains(size)
}

// decide finds the first class with a rule that fits; the last takes the rest.
func decide(classes [][]Rule, key *packet.Flow, m marks, size uint16) decision {
	d := decision{sizes: Range{0, math.MaxUint16}, marks: m, made: true}
	for class, rules := range classes {
		d.class = uint16(class)
		for i := range rules {
			if rule := &rules[i]; rule.fitsFlow(key) && fitsValue(rule.DSCPs, m.own) && fitsValue(rule.UploadDSCPs, m.upload) {
				d.sizes.narrow(size, rule.Sizes)
				if fitsRange(rule.Sizes, size) {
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

func fitsValue(values []uint8, v uint8) bool { return len(values) == 0 || slices.Contains(values, v) }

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
