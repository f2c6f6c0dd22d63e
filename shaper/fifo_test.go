package shaper_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/shaper"
)

const udpHeaders = 28

// naiveBucket holds the payloads of single packets.
type naiveBucket struct {
	capacity shaper.Size
	overflow shaper.Overflow
	payloads [][]byte
	dropped  int64
}

func (b *naiveBucket) overfull() bool {
	load := shaper.Load{Packets: int64(len(b.payloads))}
	for _, payload := range b.payloads {
		load.Bytes += shaper.Bytes(udpHeaders + len(payload))
	}
	return len(b.payloads) > 1 && !b.capacity.Holds(load)
}

func (b *naiveBucket) push(segments [][]byte) {
	b.payloads = append(b.payloads, segments...)
	for ; b.overfull(); b.dropped++ {
		if b.overflow == shaper.DropOldest {
			b.payloads = b.payloads[1:]
		} else {
			b.payloads = b.payloads[:len(b.payloads)-1]
		}
	}
}

func TestFIFOTreatsASuperPacketLikeItsSegments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := naiveBucket{
			capacity: rapid.SampledFrom([]shaper.Size{{Packets: 1}, {Packets: 7}, {Bytes: 10}, {Bytes: 200}, {Bytes: 999}}).Draw(t, "capacity"),
			overflow: rapid.SampledFrom([]shaper.Overflow{shaper.DropNewest, shaper.DropOldest}).Draw(t, "overflow"),
		}
		var pool packet.Pool
		var dropped shaper.Load
		fifo := shaper.NewFIFO(&pool, model.capacity, model.overflow, func(p *packet.Packet, _ shaper.Cause) {
			dropped = dropped.Plus(shaper.LoadOf(p))
		})
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				spec := packettest.Spec{
					Payload:     rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "payload"),
					SegmentSize: rapid.IntRange(5, 200).Draw(t, "segment size"),
				}
				model.push(slices.Collect(slices.Chunk(spec.Payload, spec.SegmentSize)))
				if fifo.Push(0, nil, spec.Parsed(&pool)); dropped.Packets != model.dropped {
					t.Fatalf("%d dropped, want %d", dropped.Packets, model.dropped)
				}
			},
			"pop": func(t *rapid.T) {
				empty := fifo.Ready() == shaper.Never
				if empty != (len(model.payloads) == 0) {
					t.Fatalf("empty is %v with %d packets", empty, len(model.payloads))
				}
				if empty {
					return
				}
				p := fifo.Pop(0, shaper.Size{Packets: 3})
				if want := bytes.Join(model.payloads[:p.Segments()], nil); p.Segments() > 3 || !bytes.Equal(p.IP()[udpHeaders:], want) {
					t.Fatalf("got %d segments, % x, want % x", p.Segments(), p.IP()[udpHeaders:], want)
				}
				model.payloads = model.payloads[p.Segments():]
			},
		})
	})
}
