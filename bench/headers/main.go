// Headers compares weir's header parser with gopacket's on captures, and fails
// where both read a packet and disagree:
//
//	go run ./bench/headers FILE...
package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/alecthomas/kong"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/packet"
)

// reading is what both parsers tell of the outermost headers.
type reading struct {
	from, to       netip.AddrPort
	protocol, dscp uint8
	fragment       bool
}

func (r reading) String() string {
	return fmt.Sprintf("%v to %v, protocol %d, DSCP %d, fragment %v", r.from, r.to, r.protocol, r.dscp, r.fragment)
}

type tally struct{ agreed, differed, neither, onlyWeir, onlyGopacket int }

func main() {
	var options struct {
		Files []string `arg:"" type:"existingfile"`
	}
	command := kong.Parse(&options)
	var all tally
	for _, path := range options.Files {
		command.FatalIfErrorf(all.addFile(path), "%s", path)
	}
	fmt.Printf("%d files: %+v\n", len(options.Files), all)
	if all.differed > 0 {
		command.FatalIfErrorf(errors.New("the parsers disagree"))
	}
}

func (t *tally) addFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := capture.NewReader(file)
	if err != nil {
		return err
	}
	var pool packet.Pool
	var record capture.Record
	for number := 1; reader.Read(&record) == nil; number++ {
		if record.IP == nil || record.Length > packet.MaxLength {
			continue
		}
		ip := make([]byte, record.Length) // zeros stand in for what was not captured
		copy(ip, record.IP)
		ours, weRead := byWeir(&pool, ip)
		theirs, theyRead := byGopacket(ip)
		if count := t.counterFor(weRead, theyRead, ours == theirs); count != &t.agreed && count != &t.neither {
			fmt.Printf("%s, packet %d: read by weir %v, by gopacket %v: %v and %v\n", path, number, weRead, theyRead, ours, theirs)
		}
		*t.counterFor(weRead, theyRead, ours == theirs)++
	}
	return nil
}

func (t *tally) counterFor(weRead, theyRead, same bool) *int {
	switch {
	case weRead && theyRead && same:
		return &t.agreed
	case weRead && theyRead:
		return &t.differed
	case weRead:
		return &t.onlyWeir
	case theyRead:
		return &t.onlyGopacket
	}
	return &t.neither
}

func byWeir(pool *packet.Pool, ip []byte) (reading, bool) {
	p := pool.Copy(nil, ip)
	defer pool.Release(p)
	var h packet.Headers
	ok := p.Parse(&h)
	if !h.HasPorts || h.Fragment != packet.Whole { // gopacket looks into no fragment
		h.SourcePort, h.DestinationPort = 0, 0
	}
	return reading{
		netip.AddrPortFrom(h.Source.Addr(), h.SourcePort), netip.AddrPortFrom(h.Destination.Addr(), h.DestinationPort),
		h.Protocol, h.DSCP, h.Fragment != packet.Whole,
	}, ok
}

func byGopacket(ip []byte) (r reading, ok bool) {
	first := layers.LayerTypeIPv4
	if ip[0]>>4 == 6 {
		first = layers.LayerTypeIPv6
	}
	decoded := gopacket.NewPacket(ip, first, gopacket.Default).Layers()
	switch header := decoded[0].(type) {
	case *layers.IPv4:
		r.protocol, r.dscp, r.fragment = uint8(header.Protocol), header.TOS>>2, header.Flags&layers.IPv4MoreFragments != 0 || header.FragOffset != 0
	case *layers.IPv6:
		r.protocol, r.dscp = uint8(header.NextHeader), header.TrafficClass>>2
	}
	network, ok := decoded[0].(gopacket.NetworkLayer)
	if !ok || len(decoded) > 1 && decoded[1].LayerType() == gopacket.LayerTypeDecodeFailure && len(network.LayerPayload()) == 0 {
		return r, false
	}
	from, _ := netip.AddrFromSlice(network.NetworkFlow().Src().Raw())
	to, _ := netip.AddrFromSlice(network.NetworkFlow().Dst().Raw())
	source, destination := r.followExtensions(decoded[1:])
	r.from, r.to = netip.AddrPortFrom(from.Unmap(), source), netip.AddrPortFrom(to.Unmap(), destination)
	return r, true
}

func (r *reading) followExtensions(decoded []gopacket.Layer) (sourcePort, destinationPort uint16) {
	for _, layer := range decoded {
		switch layer := layer.(type) {
		case *layers.IPv6HopByHop:
			r.protocol = uint8(layer.NextHeader)
		case *layers.IPv6Routing:
			r.protocol = uint8(layer.NextHeader)
		case *layers.IPv6Destination:
			r.protocol = uint8(layer.NextHeader)
		case *layers.IPv6Fragment:
			r.protocol, r.fragment = uint8(layer.NextHeader), layer.MoreFragments || layer.FragmentOffset != 0
		case *layers.TCP:
			return uint16(layer.SrcPort), uint16(layer.DstPort)
		case *layers.UDP:
			return uint16(layer.SrcPort), uint16(layer.DstPort)
		case *layers.SCTP:
			return uint16(layer.SrcPort), uint16(layer.DstPort)
		case *layers.UDPLite:
			return uint16(layer.SrcPort), uint16(layer.DstPort)
		default:
			return 0, 0
		}
	}
	return 0, 0
}
