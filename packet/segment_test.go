package packet_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

// finishChecksum does what the kernel does with a partial checksum (RFC 1071).
func finishChecksum(p *packet.Packet) []byte {
	ip := slices.Clone(p.IP())
	sum := 0
	for i, b := range ip[p.Offload.ChecksumStart:] {
		sum += int(b) << (8 * (1 - i%2))
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	binary.BigEndian.PutUint16(ip[p.Offload.ChecksumStart+p.Offload.ChecksumOffset:], ^uint16(sum))
	return ip
}

func TestCutPiecesEqualPacketsBuiltOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.SampledFrom([]packettest.Spec{overIPv4, overIPv6}).Draw(t, "family")
		whole.Length, whole.ID = 0, rapid.Uint16().Draw(t, "id")
		whole.Payload = rapid.SliceOfN(rapid.Byte(), 1, 400).Draw(t, "payload")
		whole.SegmentSize = rapid.IntRange(1, 50).Draw(t, "segment size")
		if rapid.Bool().Draw(t, "tcp") {
			whole.TCP = &layers.TCP{Seq: rapid.Uint32().Draw(t, "sequence"), ACK: true, PSH: true, FIN: true, CWR: true}
		}
		var pool packet.Pool
		var queue packet.Queue
		p := pool.Copy([]byte("link"), whole.Bytes())
		p.Offload.SegmentSize = uint16(whole.SegmentSize)
		p.Parse(new(packet.Headers))
		queue.Push(p)

		length := p.Length()
		for done := 0; !queue.Empty(); {
			n := rapid.IntRange(1, 5).Draw(t, "segments")
			piece := queue.PopSegments(&pool, n)
			from, to := done*whole.SegmentSize, min((done+n)*whole.SegmentSize, len(whole.Payload))
			want := whole
			want.Payload, want.ID = whole.Payload[from:to], whole.ID+uint16(done)
			if whole.TCP != nil {
				last := to == len(whole.Payload)
				want.TCP = &layers.TCP{Seq: whole.TCP.Seq + uint32(from), ACK: true, PSH: last, FIN: last, CWR: from == 0}
			}
			if got := finishChecksum(piece); !slices.Equal(got, want.Bytes()) || string(piece.Link()) != "link" {
				t.Fatalf("after %d segments:\n got %q % x\nwant % x", done, piece.Link(), got, want.Bytes())
			}
			done += n
			length -= piece.Length()
		}
		if length != 0 {
			t.Fatalf("the pieces' lengths are %d short of the whole", length)
		}
	})
}

func TestSuperPacketCountsAsItsSegments(t *testing.T) {
	p := packettest.Spec{TCP: &layers.TCP{}, Payload: make([]byte, 3000), SegmentSize: 1460}.Parsed(new(packet.Pool))
	if p.Segments() != 3 || p.SegmentLength() != 1500 || p.Length() != 1500+1500+120 {
		t.Errorf("got %d segments of %d, %d in all", p.Segments(), p.SegmentLength(), p.Length())
	}
}
