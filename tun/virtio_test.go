package tun

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

// Whatever the kernel hands over is cut, merged and described without losing a
// byte of payload, and with offsets that lie inside the frame.
func FuzzVirtioFrames(f *testing.F) {
	for kind, spec := range map[byte]packettest.Spec{
		unix.VIRTIO_NET_HDR_GSO_TCPV4:  {TCP: &layers.TCP{}, Length: 300},
		unix.VIRTIO_NET_HDR_GSO_UDP_L4: {From: "[fd00::1]:1", To: "[fd00::2]:2", Length: 300},
		unix.VIRTIO_NET_HDR_GSO_NONE:   {Length: 100},
	} {
		header := virtioHeader{virtioGSOType: kind}
		header.set(virtioGSOSize, 100)
		f.Add(slices.Concat(header[:], spec.Bytes()), uint8(0), uint8(1))
		f.Add(slices.Concat(header[:], make([]byte, 50), spec.Bytes()), uint8(50), uint8(2))
	}
	f.Fuzz(func(t *testing.T, frame []byte, linkHeader, piece uint8) {
		if len(frame) < packet.Headroom {
			return // the kernel always writes the header
		}
		var pool packet.Pool
		p := landed(&pool, copy(pool.Landing(), frame), int(linkHeader%packet.MaxLinkHeader))
		wellFormed := p.Parse(new(packet.Headers))
		new(udpEnds).setFrom(p.IP())
		if m := new(packet.Merger); m.Start(p) {
			twin := pool.Copy(p.Link(), p.IP())
			twin.Offload = p.Offload
			twin.Parse(new(packet.Headers))
			m.Join(&pool, twin)
			p = m.Take()
			p.Parse(new(packet.Headers))
		}
		headers, link := p.HeaderLength(), slices.Clone(p.Link())
		want, got := slices.Clone(p.IP()[headers:]), []byte(nil)
		var queue packet.Queue
		for queue.Push(p); !queue.Empty(); {
			part := queue.PopSegments(&pool, max(1, int(piece)))
			header := (*virtioHeader)(part.Frame())
			header.describe(part)
			end := int(header.get(virtioChecksumStart)) + int(header.get(virtioChecksumOffset)) + 2
			if headers > 0 && end > len(link)+headers || !bytes.Equal(part.Link(), link) || wellFormed && !part.Parse(new(packet.Headers)) {
				t.Fatalf("a part is malformed: %x", part.Frame())
			}
			got = append(got, part.IP()[headers:]...)
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("the payload was %x, and is %x", want, got)
		}
	})
}
