// Package packettest builds packets for tests with gopacket, which shares no
// code with the parser under test.
package packettest

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/packet"
)

// Spec describes a UDP or TCP packet. The zero value of each field has a default.
type Spec struct {
	From, To     string // address and port; IPv4 ones by default
	TCP          *layers.TCP
	TrafficClass uint8  // DSCP and ECN
	ID           uint16 // IPv4 only
	Payload      []byte
	// Length pads the payload with zeros up to that IP length.
	Length int
	// SegmentSize makes a super-packet with that much payload in each segment.
	SegmentSize int
}

// Bytes returns the IP packet, with finished checksums.
func (s Spec) Bytes() []byte {
	from, to := netip.MustParseAddrPort("192.0.2.1:1000"), netip.MustParseAddrPort("203.0.113.1:2000")
	if s.From != "" {
		from = netip.MustParseAddrPort(s.From)
	}
	if s.To != "" {
		to = netip.MustParseAddrPort(s.To)
	}
	var transport interface {
		gopacket.SerializableLayer
		SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
	} = &layers.UDP{SrcPort: layers.UDPPort(from.Port()), DstPort: layers.UDPPort(to.Port())}
	protocol := layers.IPProtocolUDP
	if s.TCP != nil {
		tcp := *s.TCP
		tcp.SrcPort, tcp.DstPort = layers.TCPPort(from.Port()), layers.TCPPort(to.Port())
		transport, protocol = &tcp, layers.IPProtocolTCP
	}
	var network interface {
		gopacket.SerializableLayer
		gopacket.NetworkLayer
	}
	source, destination := from.Addr().AsSlice(), to.Addr().AsSlice()
	if from.Addr().Is4() {
		network = &layers.IPv4{Version: 4, TTL: 64, TOS: s.TrafficClass, Id: s.ID, Protocol: protocol, SrcIP: source, DstIP: destination}
	} else {
		network = &layers.IPv6{Version: 6, HopLimit: 64, TrafficClass: s.TrafficClass, NextHeader: protocol, SrcIP: source, DstIP: destination}
	}
	if err := transport.SetNetworkLayerForChecksum(network); err != nil {
		panic(err)
	}
	ip := Serialize(network, transport, gopacket.Payload(s.Payload))
	if missing := s.Length - len(ip); missing > 0 {
		return Serialize(network, transport, gopacket.Payload(s.Payload), make(gopacket.Payload, missing))
	}
	return ip
}

// Packet returns the packet as a device would deliver it.
func (s Spec) Packet(pool *packet.Pool) *packet.Packet {
	p := pool.Copy(nil, s.Bytes())
	p.Offload.SegmentSize = uint16(s.SegmentSize)
	return p
}

// Parsed returns the packet ready for a bucket.
func (s Spec) Parsed(pool *packet.Pool) *packet.Packet {
	p := s.Packet(pool)
	if !p.Parse(new(packet.Headers)) {
		panic("packettest: the spec describes no well-formed packet")
	}
	return p
}

// Serialize joins layers, and fills in their lengths and checksums.
func Serialize(all ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, all...); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}

// Fragments splits an IP packet without options into fragments that each carry
// size bytes, a multiple of 8.
func Fragments(ip []byte, size int, id uint16) (fragments [][]byte) {
	var v4 layers.IPv4
	var v6 layers.IPv6
	var decoder gopacket.DecodingLayer = &v4
	if ip[0]>>4 == 6 {
		decoder = &v6
	}
	if err := decoder.DecodeFromBytes(ip, gopacket.NilDecodeFeedback); err != nil {
		panic(err)
	}
	payload, protocol := decoder.LayerPayload(), byte(v6.NextHeader)
	for offset := 0; offset < len(payload); offset += size {
		part, more := gopacket.Payload(payload[offset:min(offset+size, len(payload))]), 0
		if offset+size < len(payload) {
			more = 1
		}
		if v4.Version == 4 {
			v4.Id, v4.FragOffset, v4.Flags = id, uint16(offset/8), layers.IPv4Flag(more)
			fragments = append(fragments, Serialize(&v4, part))
			continue
		}
		v6.NextHeader = layers.IPProtocolIPv6Fragment
		extension := gopacket.Payload{protocol, 0, byte(offset >> 8), byte(offset | more), 0, 0, byte(id >> 8), byte(id)}
		fragments = append(fragments, Serialize(&v6, extension, part))
	}
	return fragments
}
