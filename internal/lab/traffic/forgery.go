package traffic

import (
	"encoding/binary"
	"maps"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
)

// The networks of forged hosts. Nothing in a lab has these addresses.
var (
	forgedLocal  = [...]netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00:f::/32")}
	forgedRemote = [...]netip.Prefix{netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("2001:db8:f::/48")}
)

// Forgery is a kind of hostile UDP traffic. Odd flows are IPv6, even ones IPv4.
type Forgery struct {
	// Flows is how many take turns; with zero, each packet starts another.
	Flows int
	// OneHost gives the flows of a family the same local address, where each would have its own.
	OneHost bool
	// Payload is the length of the UDP payload.
	Payload int
	DSCP    uint8
	// RTP, if there is one, makes each flow a stream that advances by 20 ms a packet.
	RTP *RTP
	// Orphans makes each packet a later fragment of a datagram that has no first.
	Orphans bool
}

// Mixture is forgeries that take turns.
type Mixture []Forgery

// Forgeries returns the floods that weir is tested with, by name.
func Forgeries() map[string]Mixture {
	const expedited, assured41, lowEffort = 46, 34, 1
	floods := map[string]Mixture{
		"new flows":        {{}},
		"new marked flows": {{DSCP: expedited}, {DSCP: assured41}, {DSCP: lowEffort}},
		"orphans":          {{Orphans: true, Payload: 64}},
		"tiny packets":     {{Flows: 2}, {Flows: 2, DSCP: assured41}, {Flows: 2, DSCP: lowEffort}},
		"one fake call":    {{Flows: 1, Payload: 172, RTP: G711}},
		"many fake calls":  {{Flows: 3000, Payload: 172, RTP: G711}, {Flows: 3000, Payload: 1200, RTP: H264, OneHost: true}},
		"marked EF":        {{Flows: 1, Payload: 1200, DSCP: expedited}},
	}
	var all Mixture
	for _, name := range slices.Sorted(maps.Keys(floods)) {
		all = append(all, floods[name]...)
	}
	floods["all"] = all
	return floods
}

// Append adds the nth IP packet of an upload or a download to b. Its UDP checksum is left out.
func (m Mixture) Append(b []byte, n int, download bool) []byte {
	const protocolUDP, fragmentHeader, hops, udpBytes, laterOffset, firstPort = 17, 44, 64, 8, 1480, 40000
	const highPorts = 1 << 15 // the others may be forwarded, or pass unshaped as DHCP
	kind, big := n%len(m), binary.BigEndian
	f, flow, round := &m[kind], n/len(m), 0
	if f.Flows > 0 {
		flow, round = flow%f.Flows, flow/f.Flows
	}
	family, host := flow%2, flow/2
	if f.OneHost {
		host = 0
	}
	from, to := numbered(forgedLocal[family], host&(1<<24-1)), numbered(forgedRemote[family], flow/highPorts&(1<<16-1))
	fromPort, toPort := uint16(highPorts+flow%highPorts), uint16(firstPort+kind)
	if download {
		from, to, fromPort, toPort = to, from, toPort, fromPort
	}
	start, length := len(b), udpBytes+f.Payload
	if family == 0 {
		var offset uint16
		if f.Orphans {
			offset = laterOffset / 8
		}
		b = big.AppendUint16(big.AppendUint16(big.AppendUint16(append(b, 0x45, f.DSCP<<2), uint16(20+length)), uint16(flow)), offset)
		b = append(append(append(b, hops, protocolUDP, 0, 0), from.AsSlice()...), to.AsSlice()...)
		big.PutUint16(b[start+10:], gopacket.FoldChecksum(gopacket.ComputeChecksum(b[start:], 0)))
	} else {
		next, extension := byte(protocolUDP), []byte(nil)
		if f.Orphans {
			next, extension = fragmentHeader, big.AppendUint32([]byte{protocolUDP, 0, laterOffset >> 8, laterOffset & 0xff}, uint32(flow))
		}
		b = append(big.AppendUint16(big.AppendUint32(b, 6<<28|uint32(f.DSCP)<<22), uint16(len(extension)+length)), next, hops)
		b = append(append(append(b, from.AsSlice()...), to.AsSlice()...), extension...)
	}
	b = append(big.AppendUint16(big.AppendUint16(big.AppendUint16(b, fromPort), toPort), uint16(length)), 0, 0)
	end := len(b) + f.Payload
	if f.RTP != nil {
		const version2, packetsPerSecond, source = 0x80, 50, 0x5eed_0000
		b = big.AppendUint16(append(b, version2, f.RTP.PayloadType), uint16(round))
		b = big.AppendUint32(big.AppendUint32(b, uint32(int64(round)*f.RTP.ClockHertz/packetsPerSecond)), uint32(source+flow))
	}
	return append(b, make([]byte, end-len(b))...)
}

// numbered returns the nth address of a network.
func numbered(network netip.Prefix, n int) netip.Addr {
	address := network.Addr().As16()
	binary.BigEndian.PutUint32(address[12:], binary.BigEndian.Uint32(address[12:])|uint32(n))
	return netip.AddrFrom16(address).Unmap()
}
