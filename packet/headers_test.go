package packet_test

import (
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

var (
	overIPv4 = packettest.Spec{From: "192.0.2.1:1000", To: "203.0.113.1:2000", TrafficClass: 46<<2 | 1, Length: 100}
	overIPv6 = packettest.Spec{From: "[2001:db8::1]:1000", To: "[2001:db8::2]:2000", TrafficClass: 46<<2 | 1, Length: 100}
)

func parse(ip []byte) (p *packet.Packet, h packet.Headers, ok bool) {
	p = new(packet.Pool).Copy(nil, ip)
	return p, h, p.Parse(&h)
}

func TestParseReadsBothFamilies(t *testing.T) {
	for _, spec := range []packettest.Spec{overIPv4, overIPv6} {
		padded := append(spec.Bytes(), 0, 0, 0)
		p, h, ok := parse(padded)
		from := netip.AddrPortFrom(h.Source.Addr(), h.SourcePort).String()
		to := netip.AddrPortFrom(h.Destination.Addr(), h.DestinationPort).String()
		if !ok || from != spec.From || to != spec.To || h.DSCP != 46 || h.Protocol != packet.UDP || p.Length() != 100 {
			t.Errorf("%s: got %+v, length %d, %v", spec.From, h, p.Length(), ok)
		}
	}
}

func TestParseFindsPortsBehindOptionsAndExtensions(t *testing.T) {
	udp := gopacket.Payload{0x13, 0xc4, 0x13, 0xc5, 0, 8, 0, 0}
	v4 := &layers.IPv4{
		Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2},
		Options: []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}},
	}
	v6 := &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolIPv6Destination, SrcIP: net.IPv6loopback, DstIP: net.IPv6loopback}
	options, routing := make(gopacket.Payload, 16), make(gopacket.Payload, 24)
	options[0], options[1], routing[0], routing[1] = 43, 1, packet.UDP, 2
	for offset, ip := range map[int][]byte{24: packettest.Serialize(v4, udp), 80: packettest.Serialize(v6, options, routing, udp)} {
		if _, h, ok := parse(ip); !ok || h.Transport != offset || h.SourcePort != 5060 || h.DestinationPort != 5061 {
			t.Errorf("transport at %d: got %+v, %v", offset, h, ok)
		}
	}
}

func TestOnlyTheFirstFragmentHasPorts(t *testing.T) {
	for _, spec := range []packettest.Spec{overIPv4, overIPv6} {
		for i, ip := range packettest.Fragments(spec.Bytes(), 24, 77) {
			want := packet.LaterFragment
			if i == 0 {
				want = packet.FirstFragment
			}
			if _, h, ok := parse(ip); !ok || h.Fragment != want || h.FragmentID != 77 || h.HasPorts != (i == 0) {
				t.Errorf("%s, fragment %d: got %+v, %v", spec.From, i, h, ok)
			}
		}
	}
}

func TestParseRefusesEveryTruncation(t *testing.T) {
	for _, ip := range [][]byte{overIPv4.Bytes(), overIPv6.Bytes()} {
		for n := range ip {
			if p, _, ok := parse(ip[:n]); ok || p.Length() != n || p.Segments() != 1 {
				t.Errorf("%d of %d bytes: parsed %v, length %d", n, len(ip), ok, p.Length())
			}
		}
	}
}

func TestAddHopKeepsTheHeaderChecksumRight(t *testing.T) {
	p, _, _ := parse(overIPv4.Bytes())
	p.AddHop()
	var want layers.IPv4
	if err := want.DecodeFromBytes(overIPv4.Bytes(), gopacket.NilDecodeFeedback); err != nil {
		t.Fatal(err)
	}
	want.TTL++
	if !slices.Equal(p.IP(), packettest.Serialize(&want, gopacket.Payload(want.Payload))) {
		t.Errorf("got header % x", p.IP()[:20])
	}
}

func FuzzParseAndCutKeepEveryByte(f *testing.F) {
	tcp := overIPv6
	tcp.TCP = &layers.TCP{}
	f.Add(overIPv4.Bytes(), uint16(10))
	f.Add(tcp.Bytes(), uint16(7))
	f.Add(packettest.Fragments(overIPv6.Bytes(), 24, 1)[0], uint16(0))
	f.Fuzz(func(t *testing.T, ip []byte, segmentSize uint16) {
		var pool packet.Pool
		p := pool.Copy(nil, ip[:min(len(ip), packet.MaxLength)])
		p.Offload.SegmentSize = segmentSize
		p.Parse(new(packet.Headers))
		left := p.Length()
		for p.Segments() > 1 {
			front := pool.Cut(p, 1)
			left -= front.Length()
			pool.Release(front)
		}
		if left != p.Length() {
			t.Errorf("the last segment has %d bytes, and should have %d", p.Length(), left)
		}
	})
}

func TestRewrittenMarksEqualAPacketBuiltWithThem(t *testing.T) {
	for _, spec := range []packettest.Spec{overIPv4, overIPv6} {
		p, _, _ := parse(spec.Bytes())
		p.SetDSCP(8)
		if spec.TrafficClass = 8<<2 | 1; !slices.Equal(p.IP(), spec.Bytes()) || !p.TakesCongestionMark() {
			t.Errorf("after SetDSCP: % x", p.IP()[:20])
		}
		p.MarkCongestion()
		if spec.TrafficClass = 8<<2 | 3; !slices.Equal(p.IP(), spec.Bytes()) {
			t.Errorf("after MarkCongestion: % x", p.IP()[:20])
		}
	}
}
