package engine_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// overloaded returns a function that offers one packet of 1000 flows, a little
// faster than the link, and sends what is due.
func overloaded(spec packettest.Spec) func() {
	class := sched.Class{Rate: shaper.BitsPerSecond(5e8), Bucket: shaper.Size{Bytes: 100_000}}
	e := engine.New(&config.Link{
		Schedule: sched.Config{Rate: shaper.BitsPerSecond(1e9), Classes: []sched.Class{class, class}},
		Rules:    [][]classify.Rule{{{LocalPorts: []classify.Range{{Low: 0, High: 499}}}}, nil},
	}, classify.Options{})
	ip := spec.Bytes()
	var now time.Duration
	var port uint16
	return func() {
		now, port = now+time.Duration(7*len(ip)), (port+7)%1000
		binary.BigEndian.PutUint16(ip[20:], port)
		p := e.Pool.Copy(nil, ip)
		p.Offload.SegmentSize = uint16(spec.SegmentSize)
		e.Enqueue(now, p)
		for p, _ := e.Dequeue(now); p != nil; p, _ = e.Dequeue(now) {
			e.Pool.Release(p)
		}
	}
}

func TestAPacketAllocatesNothing(t *testing.T) {
	for _, spec := range []packettest.Spec{{Length: 64}, {Length: 30000, SegmentSize: 1400}} {
		step := overloaded(spec)
		allocations := testing.AllocsPerRun(1, func() {
			for range 100_000 {
				step()
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations for 100,000 packets of %d bytes", allocations, spec.Length)
		}
	}
}

func BenchmarkSmallPacketsOfAThousandFlows(b *testing.B) {
	step := overloaded(packettest.Spec{Length: 64})
	for b.Loop() {
		step()
	}
}
