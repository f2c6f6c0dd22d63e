package classify

import (
	"time"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
)

const (
	maxDatagrams     = 8192
	datagramLifetime = 2 * time.Second
)

// datagramKey is what the fragments of one datagram share (RFC 791 section 2.3,
// RFC 8200 section 4.5).
type datagramKey struct {
	source, destination packet.Address
	id                  uint32
	protocol            uint32 // IPv4 only
}

// datagram is what a first fragment tells about the others.
type datagram struct {
	early                       ticket // fragments that came before the first
	sourcePort, destinationPort uint16
	size                        uint16
	protocol, dscp              uint8
	hasPorts, firstSeen         bool
	media                       call.Verdict
}

// likeFirstFragment gives a fragment the headers and size of its datagram's
// first, so that rules treat them alike. It returns the datagram, or nil if it
// has put p in the pen.
func (c *Classifier) likeFirstFragment(now time.Duration, p *packet.Packet, h *packet.Headers, size *uint16) *datagram {
	key := datagramKey{source: h.Source, destination: h.Destination, id: h.FragmentID}
	if !h.IPv6 {
		key.protocol = uint32(h.Protocol)
	}
	entry, fresh := c.datagrams.Take(now, &key)
	entry.Expires = now + datagramLifetime
	d := &entry.Value
	switch {
	case h.Fragment == packet.FirstFragment:
		*d = datagram{d.early, h.SourcePort, h.DestinationPort, *size, h.Protocol, h.DSCP, h.HasPorts, true, call.Verdict{}}
		// Going through the pen too keeps the order of arrival.
		joined := c.pen.join(d.early, p)
		if c.pen.release(d.early); joined {
			return nil
		}
	case d.firstSeen:
		h.SourcePort, h.DestinationPort, *size = d.sourcePort, d.destinationPort, d.size
		h.Protocol, h.DSCP, h.HasPorts = d.protocol, d.dscp, d.hasPorts
	case fresh:
		d.early = c.pen.open(now+MaxHold, p)
		return nil
	case c.pen.join(d.early, p):
		return nil
	}
	return d
}
