package packet

import (
	"encoding/binary"
	"net/netip"
)

// Address is an IPv6 address, or an IPv4 address mapped into one. Unlike a
// [netip.Addr] it holds no pointer, which keeps table keys small.
type Address [16]byte

// Addr returns the address in its usual form.
func (a Address) Addr() netip.Addr { return netip.AddrFrom16(a).Unmap() }

// Masked keeps the given number of leading bits of an IPv4 or an IPv6 address.
func (a Address) Masked(bits4, bits6 int) Address {
	bits := bits6
	if netip.AddrFrom16(a).Is4In6() {
		bits = 96 + bits4
	}
	if bits < 8*len(a) {
		a[bits/8] &^= 0xff >> (bits % 8)
		clear(a[bits/8+1:])
	}
	return a
}

// SetIPv4 sets the address to the first four bytes of b.
func (a *Address) SetIPv4(b []byte) {
	// In whole words, as the processor stalls on reading what was written in parts.
	binary.LittleEndian.PutUint64(a[:], 0)
	binary.LittleEndian.PutUint64(a[8:], 0xffff<<16|uint64(binary.LittleEndian.Uint32(b))<<32)
}

// Set copies another address, in words for the same reason.
func (a *Address) Set(other *Address) {
	binary.LittleEndian.PutUint64(a[:], binary.LittleEndian.Uint64(other[:]))
	binary.LittleEndian.PutUint64(a[8:], binary.LittleEndian.Uint64(other[8:]))
}

// Fragment says which part of a datagram a packet is.
type Fragment uint8

// The parts of a datagram.
const (
	Whole Fragment = iota
	FirstFragment
	LaterFragment
)

// Headers is what a packet's outermost IP and transport headers say.
type Headers struct {
	Source, Destination         Address
	SourcePort, DestinationPort uint16 // without HasPorts: both the identifier of a ping, or zero
	Protocol                    uint8  // behind any IPv6 extension headers
	IPv6                        bool
	HasPorts                    bool
	DSCP                        uint8
	Fragment                    Fragment
	FragmentID                  uint32
	Transport                   int // offset of the transport header
}

// Parse fills h, drops any padding behind the IP packet, and finds the segments
// of a super-packet. It reports false for what is no well-formed IP packet;
// that counts as one packet and is never cut.
func (p *Packet) Parse(h *Headers) bool {
	*h = Headers{}
	ip := header(p.IP())
	switch {
	case p.NotIP:
		return false
	case ip.isIPv4():
		ip = h.parseIPv4(ip)
	case ip.isIPv6():
		ip = h.parseIPv6(ip)
	default:
		return false
	}
	if ip == nil || !h.parsePorts(ip[h.Transport:]) {
		return false
	}
	p.buffer = p.buffer[:int(p.start)+len(ip)]
	if p.wellFormed = true; h.Protocol == UDP {
		p.udpHeaders = uint16(min(h.Transport+UDPHeaderLength, len(ip)))
		if h.Fragment == LaterFragment {
			p.udpHeaders = uint16(h.Transport)
		}
	}
	return p.Offload.SegmentSize == 0 || p.findSegments(h)
}

// parseIPv4 returns the packet without padding, or nil if it is malformed.
func (h *Headers) parseIPv4(ip header) header {
	length := int(ip.uint16At(ipv4TotalLength))
	h.Transport = int(ip[0]&0x0f) * 4
	if h.Transport < ipv4HeaderLength || length < h.Transport || length > len(ip) {
		return nil
	}
	h.Source.SetIPv4(ip[ipv4Source:])
	h.Destination.SetIPv4(ip[ipv4Destination:])
	h.Protocol = ip[ipv4Protocol]
	h.DSCP = ip[ipv4TypeOfService] >> 2
	fragment := ip.uint16At(ipv4Fragment)
	h.setFragment(fragment&ipv4FragmentOffset, fragment&ipv4MoreFragments, uint32(ip.uint16At(ipv4ID)))
	return ip[:length]
}

// parseIPv6 returns the packet without padding, or nil if it is malformed.
func (h *Headers) parseIPv6(ip header) header {
	length := ipv6HeaderLength + int(ip.uint16At(ipv6PayloadLength))
	if length > len(ip) {
		return nil
	}
	ip = ip[:length]
	h.IPv6 = true
	h.Source, h.Destination = Address(ip[ipv6Source:]), Address(ip[ipv6Destination:])
	h.DSCP = ip.trafficClass() >> 2
	h.Protocol, h.Transport = ip[ipv6NextHeader], ipv6HeaderLength
	for isExtension(h.Protocol) && h.Fragment != LaterFragment {
		extension := ip[h.Transport:]
		if len(extension) < extensionUnit {
			return nil
		}
		h.Transport += extensionUnit
		if h.Protocol == fragmentHeader {
			fragment := extension.uint16At(ipv6Fragment)
			h.setFragment(fragment&ipv6FragmentOffset, fragment&ipv6MoreFragments, extension.uint32At(ipv6FragmentID))
		} else {
			h.Transport += int(extension[1]) * extensionUnit
		}
		if h.Transport > length {
			return nil
		}
		h.Protocol = extension[0]
	}
	return ip
}

// isExtension leaves out IPsec's headers, so that they are protocols of their
// own in both families.
func isExtension(protocol uint8) bool {
	return protocol == hopByHopOptions || protocol == routingHeader ||
		protocol == fragmentHeader || protocol == destinationOptions
}

func (h *Headers) setFragment(offset, more uint16, id uint32) {
	switch {
	case offset != 0:
		h.Fragment, h.FragmentID = LaterFragment, id
	case more != 0:
		h.Fragment, h.FragmentID = FirstFragment, id
	}
}

// HasPorts reports whether a protocol's header starts with two port numbers.
func HasPorts(protocol uint8) bool {
	return protocol == TCP || protocol == UDP || protocol == SCTP || protocol == DCCP || protocol == UDPLite
}

func isEcho(protocol uint8, icmp header) bool {
	return len(icmp) >= echoHeaderLength &&
		(protocol == ICMP && (icmp[0] == EchoRequest || icmp[0] == EchoReply) ||
			protocol == ICMPv6 && (icmp[0] == EchoRequestV6 || icmp[0] == EchoReplyV6))
}

func (h *Headers) parsePorts(transport header) bool {
	if h.Fragment == LaterFragment {
		return true
	}
	if !HasPorts(h.Protocol) {
		if isEcho(h.Protocol, transport) {
			h.SourcePort, h.DestinationPort = transport.uint16At(echoID), transport.uint16At(echoID)
		}
		return true
	}
	if len(transport) < portsLength {
		return false
	}
	h.HasPorts = true
	h.SourcePort, h.DestinationPort = transport.uint16At(sourcePort), transport.uint16At(destinationPort)
	return true
}
