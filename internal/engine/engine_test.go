package engine_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet/packettest"
)

// overloaded returns a function that offers one packet of 1000 flows to the
// built-in classes, at twice the link's rate, and sends what is due. With
// rtp, each flow is a call.
func overloaded(tb testing.TB, spec packettest.Spec, rtp bool) func() {
	tb.Helper()
	const flows, sourcePort, payload = 1000, 20, 28
	cfg, err := config.Source{Flags: map[string][]string{"upload": {"100mbit"}}}.Load()
	if err != nil {
		tb.Fatal(err)
	}
	e, ip := engine.New(cfg.Upload, classify.Options{}), spec.Bytes()
	var now time.Duration
	var offered uint32
	return func() {
		now, offered = now+time.Duration(40*len(ip)), offered+1
		binary.BigEndian.PutUint16(ip[sourcePort:], uint16(10_000+offered%flows))
		if rtp {
			binary.BigEndian.PutUint32(ip[payload:], 0x8000_0000|offered/flows&0xffff)
			binary.BigEndian.PutUint32(ip[payload+4:], offered/flows*160)
			binary.BigEndian.PutUint32(ip[payload+8:], 0x1234_5678)
		}
		p := e.Pool.Copy(nil, ip)
		p.Offload.SegmentSize = uint16(spec.SegmentSize)
		e.Enqueue(now, p)
		for p, _ := e.Dequeue(now); p != nil; p, _ = e.Dequeue(now) {
			e.Pool.Release(p)
		}
	}
}

func TestAPacketAllocatesNothing(t *testing.T) {
	for name, step := range map[string]func(){
		"small packets": overloaded(t, packettest.Spec{Length: 64}, false),
		"super-packets": overloaded(t, packettest.Spec{Length: 9000, SegmentSize: 1400, TCP: &layers.TCP{}}, false),
		"calls":         overloaded(t, packettest.Spec{Length: 200}, true),
	} {
		// The first run, which is not counted, fills the buckets and the tables.
		allocations := testing.AllocsPerRun(1, func() {
			for range 500_000 {
				step()
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations for 500,000", name, allocations)
		}
	}
}

func BenchmarkSmallPacketsOfAThousandFlows(b *testing.B) {
	step := overloaded(b, packettest.Spec{Length: 64}, false)
	for b.Loop() {
		step()
	}
}
