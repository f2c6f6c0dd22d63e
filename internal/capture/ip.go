package capture

import (
	"cmp"
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Offsets in IPv4 (RFC 791 section 3.1) and IPv6 (RFC 8200 section 3) headers.
const (
	ipv4TotalLength  = 2
	ipv4Checksum     = 10
	ipv4Source       = 12
	ipv4Destination  = 16
	ipv4HeaderLength = 20

	ipv6PayloadLength = 4
	ipv6NextHeader    = 6
	ipv6Source        = 8
	ipv6Destination   = 24
	ipv6HeaderLength  = 40
)

func version(ip []byte) byte { return ip[0] >> 4 }

// ipLength returns the length that an IP header gives and the packet's true
// length, or zeros for what is no IP header.
func ipLength(ip []byte, onWire int) (stated, length int) {
	onWire = min(max(onWire, len(ip)), largestRecord)
	switch {
	case len(ip) >= ipv4TotalLength+2 && version(ip) == 4:
		stated = int(binary.BigEndian.Uint16(ip[ipv4TotalLength:]))
		if length = cmp.Or(stated, onWire); length >= ipv4HeaderLength {
			return stated, length
		}
	case len(ip) > ipv6NextHeader && version(ip) == 6:
		stated = ipv6HeaderLength + int(binary.BigEndian.Uint16(ip[ipv6PayloadLength:]))
		if stated == ipv6HeaderLength && layers.IPProtocol(ip[ipv6NextHeader]) != layers.IPProtocolNoNextHeader {
			return stated, max(stated, onWire)
		}
		return stated, stated
	}
	return 0, 0
}

// Addresses returns the source and destination of a record with an IP packet.
// They are invalid if the capture left them out.
func (r *Record) Addresses() (source, destination netip.Addr) {
	switch ip := r.IP; {
	case version(ip) == 4 && len(ip) >= ipv4HeaderLength:
		return netip.AddrFrom4([4]byte(ip[ipv4Source:])), netip.AddrFrom4([4]byte(ip[ipv4Destination:]))
	case len(ip) >= ipv6HeaderLength:
		return netip.AddrFrom16([16]byte(ip[ipv6Source:])), netip.AddrFrom16([16]byte(ip[ipv6Destination:]))
	}
	return source, destination
}

// SetLength makes the header of an IP packet give the length of the slice.
func SetLength(ip []byte) {
	if version(ip) == 6 {
		binary.BigEndian.PutUint16(ip[ipv6PayloadLength:], uint16(len(ip)-ipv6HeaderLength))
		return
	}
	if int(binary.BigEndian.Uint16(ip[ipv4TotalLength:])) == len(ip) {
		return
	}
	binary.BigEndian.PutUint16(ip[ipv4TotalLength:], uint16(len(ip)))
	binary.BigEndian.PutUint16(ip[ipv4Checksum:], 0)
	header := ip[:min(int(ip[0]&0x0f)*4, len(ip))]
	binary.BigEndian.PutUint16(ip[ipv4Checksum:], gopacket.FoldChecksum(gopacket.ComputeChecksum(header, 0)))
}
