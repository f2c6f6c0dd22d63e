package route

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// A probe goes to the port that firewalls most often allow, from one that no
	// client picks.
	probeSourcePort      = 9
	probeDestinationPort = 443
	probeHopLimit        = 64

	// The token and then the probe's number lie this far into the transport
	// header: right after TCP's, and after padding in UDP.
	tokenOffset    = 20
	tokenBytes     = 12
	numberBytes    = 4
	udpHeaderBytes = 8

	// Limits for each family keep a start quick on a host with many routes.
	mostDestinations = 16
	mostNetworks     = 16
)

// token tells probes from real traffic.
type token [tokenBytes]byte

// probe is a packet that stands for one kind of steered traffic.
type probe struct {
	source, destination netip.Addr
	protocol            layers.IPProtocol
	prefix              netip.Prefix
	// ingress is where the packet arrives; it is nil for the host's own.
	ingress *netlink.LinkAttrs
}

func (p probe) hasCarrier() bool {
	return p.ingress == nil || p.ingress.RawFlags&unix.IFF_LOWER_UP != 0
}

func (p probe) origin() string {
	if p.ingress == nil {
		return "this host"
	}
	return p.ingress.Name
}

// spread keeps at most limit items, preferring one of each interface and then
// the widest prefixes.
func spread(entries []entry, limit int) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return a.prefix.Bits() - b.prefix.Bits() })
	var first, rest []entry
	seen := map[int]bool{}
	for _, e := range entries {
		if link := e.exits[0].Index; seen[link] {
			rest = append(rest, e)
		} else {
			seen[link], first = true, append(first, e)
		}
	}
	return append(first, rest...)[:min(limit, len(entries))]
}

// forwardedNetworks returns the networks whose traffic the host forwards.
func (n *network) forwardedNetworks(family int) (networks []entry) {
	for _, prefix := range n.boundaries {
		_, exits := n.lookup(prefix)
		if len(exits) == 0 || n.routes[prefix] == nil || familyOf(prefix.Addr()) != family {
			continue
		}
		forwards := ipv4Setting(exits[0].Name, "forwarding").is(1)
		if family == unix.AF_INET6 {
			forwards = ipv6Setting("all", "forwarding").is(1) || ipv6Setting(exits[0].Name, "force_forwarding").is(1)
		}
		if sample := sampleAddress(prefix, n.holes); forwards && sample.IsValid() {
			networks = append(networks, entry{prefix: prefix, exits: exits, sample: sample})
		}
	}
	return networks
}

// planProbes covers traffic to the entries from the host and its other networks.
func (n *network) planProbes(entries []entry, family int) (probes []probe) {
	destinations := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		return !e.steered() || familyOf(e.sample) != family
	})
	networks := spread(n.forwardedNetworks(family), mostNetworks)
	for _, to := range spread(destinations, mostDestinations) {
		for _, protocol := range []layers.IPProtocol{layers.IPProtocolUDP, layers.IPProtocolTCP} {
			if to.source.IsValid() {
				probes = append(probes, probe{to.source, to.sample, protocol, to.prefix, nil})
			}
			for _, from := range networks {
				// A packet that turns round on its own link would draw a redirect.
				if !slices.ContainsFunc(to.exits, func(exit *netlink.LinkAttrs) bool { return exit.Index == from.exits[0].Index }) {
					probes = append(probes, probe{from.sample, to.sample, protocol, to.prefix, from.exits[0]})
				}
			}
		}
	}
	return probes
}

// sequence is the TCP sequence number of every probe.
func (t token) sequence() uint32 { return binary.BigEndian.Uint32(t[:]) }

// resetAcknowledgement is what a TCP reset that answers a probe acknowledges.
func (t token) resetAcknowledgement() []byte {
	return binary.BigEndian.AppendUint32(nil, t.sequence()+1+tokenBytes+numberBytes)
}

// encode returns the probe as an IP packet.
func (p probe) encode(t token, number uint32) ([]byte, error) {
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	}
	source, destination := p.source.AsSlice(), p.destination.AsSlice()
	if p.source.Is4() {
		ip = &layers.IPv4{Version: 4, TTL: probeHopLimit, Protocol: p.protocol, SrcIP: source, DstIP: destination}
	} else {
		ip = &layers.IPv6{Version: 6, HopLimit: probeHopLimit, NextHeader: p.protocol, SrcIP: source, DstIP: destination}
	}
	var transport interface {
		gopacket.SerializableLayer
		SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
	}
	payload := binary.BigEndian.AppendUint32(t[:], number)
	if p.protocol == layers.IPProtocolTCP {
		transport = &layers.TCP{SrcPort: probeSourcePort, DstPort: probeDestinationPort, SYN: true, Seq: t.sequence(), Window: 1}
	} else {
		transport = &layers.UDP{SrcPort: probeSourcePort, DstPort: probeDestinationPort}
		payload = append(make([]byte, tokenOffset-udpHeaderBytes), payload...)
	}
	if err := transport.SetNetworkLayerForChecksum(ip); err != nil {
		return nil, err
	}
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	err := gopacket.SerializeLayers(buffer, options, ip, transport, gopacket.Payload(payload))
	return buffer.Bytes(), err
}
