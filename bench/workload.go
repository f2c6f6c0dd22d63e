package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/packet/packettest"
)

// workload makes IP packets for what needs no network. Their checksums are left stale.
type workload struct {
	spacing time.Duration
	// packet returns the nth, which holds until the next call.
	packet func(n int) []byte
}

// Offsets in an IPv4 packet without options, and in an IPv6 packet.
const (
	source4, destination4, udpPayload4 = 12, 16, 28
	sourceEnd6                         = 20 // its last four bytes
)

// scatter maps numbers to hosts of 10.0.0.0/8, one to one and in no order.
func scatter(n int) uint32 { return 10<<24 | uint32(n)*0x9e3779&(1<<24-1) }

// smallPackets is 64-byte UDP from hosts drawn at random, each with one flow. If newEvery is not
// zero, one packet in so many starts a flow instead.
func smallPackets(hosts, newEvery int) workload {
	ip, random := packettest.Spec{Length: smallBytes}.Bytes(), rand.NewPCG(1, 2)
	return workload{100 * time.Nanosecond, func(n int) []byte {
		host, remote := int(random.Uint64()>>32*uint64(hosts)>>32), uint32(0)
		if n < hosts {
			host = n
		} else if newEvery > 0 && n%newEvery == 0 {
			remote = uint32(n / newEvery)
		}
		binary.BigEndian.PutUint32(ip[source4:], scatter(host))
		binary.BigEndian.PutUint32(ip[destination4:], 100<<24+remote)
		return ip
	}}
}

// mixedPackets has flows that each send 50 packets a second: one in ten G.711 calls, and the rest
// TCP data, acknowledgements and encrypted UDP, over both families.
func mixedPackets(flows int) workload {
	const period, samplesPerPacket = 20 * time.Millisecond, 160
	noise := make([]byte, 1200)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	noise[0] = 0x40                                // as in QUIC's short header
	const from6, to6 = "[fd00::1]:50000", "[2001:db8::1]:443"
	ack := func() *layers.TCP { return &layers.TCP{ACK: true, Window: 500} }
	var kinds [][]byte
	for _, spec := range []packettest.Spec{
		{From: "10.0.0.1:20000", To: "192.0.2.1:30000", Payload: append([]byte{0x80, 0}, noise[:170]...)},
		{TCP: ack(), Length: 1500}, {TCP: ack(), Length: 1500}, {TCP: ack(), Length: 576}, {TCP: ack()}, {TCP: ack()},
		{From: from6, To: to6, TCP: ack(), Length: 1500}, {From: from6, To: to6, TCP: ack()},
		{From: from6, To: to6, Payload: noise}, {Payload: noise[:100]},
	} {
		kinds = append(kinds, spec.Bytes())
	}
	return workload{period / time.Duration(flows), func(n int) []byte {
		flow, round := n%flows, n/flows
		ip, source := kinds[flow%len(kinds)], source4
		if ip[0]>>4 == 6 {
			source = sourceEnd6
		}
		binary.BigEndian.PutUint32(ip[source:], scatter(flow))
		if flow%len(kinds) == 0 {
			binary.BigEndian.PutUint16(ip[udpPayload4+2:], uint16(round))
			binary.BigEndian.PutUint32(ip[udpPayload4+4:], uint32(round*samplesPerPacket))
		}
		return ip
	}}
}

// thousandRules is ten classes that match by prefixes, ports and protocols. Next to nothing in a
// workload fits them, so a new flow has to be held against all.
func thousandRules() string {
	var text strings.Builder
	for class := range 10 {
		fmt.Fprintf(&text, "[[class]]\nname = 'c%d'\nrate = '1%%'\nceil = '100%%'\nmatch = [\n", class)
		for rule := range 25 {
			n := 25*class + rule
			fmt.Fprintf(&text, "{ remote = '172.16.%d.0/24' }, { local = '10.%[1]d.7.0/28', proto = 'tcp' },\n", n)
			fmt.Fprintf(&text, "{ proto = 'udp', remote_port = %d }, { remote = '2001:db8:%x::/48', port = '6000-6100' },\n", 61000+n, n+1)
		}
		text.WriteString("]\n")
	}
	return text.String()
}
