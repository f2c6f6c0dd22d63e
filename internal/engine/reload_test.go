package engine_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/shaper"
)

// rig drives an engine with numbered packets, and fails on one that is out of order.
type rig struct {
	*engine.Engine
	t             rapid.TB
	file          string
	now           time.Duration
	offered, sent int64
	// dropped includes the drops of classes that have gone.
	dropped      int64
	next, latest map[uint16]uint32 // by source port
}

func newRig(t rapid.TB, directory, text string) *rig {
	r := &rig{t: t, file: filepath.Join(directory, "weir.toml"), next: map[uint16]uint32{}, latest: map[uint16]uint32{}}
	r.Engine = engine.New(r.load(text), classify.Options{})
	r.Scheduler.OnDrop(func(p *packet.Packet) { r.dropped += int64(p.Segments()) })
	return r
}

func (r *rig) load(text string) *config.Link {
	if err := os.WriteFile(r.file, []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	cfg, err := config.Source{Path: r.file}.Load()
	if err != nil {
		r.t.Fatal(err, text)
	}
	return cfg.Upload
}

func (r *rig) reload(text string) { r.Reload(r.now, engine.NewChange(r.Link, r.load(text)), func() {}) }

// offer sends the next packet of a flow. Its port makes it plain UDP, RTP or TCP
// super-packets, and gives it a mark.
func (r *rig) offer(port uint16) {
	const rtpHeader, segment = 12, 1000
	number := r.next[port] + 1
	spec := packettest.Spec{
		From: fmt.Sprintf("192.0.2.%d:%d", 1+port%3, port), Length: 200 + int(port%4)*300, Payload: make([]byte, rtpHeader),
		TrafficClass: []uint8{0, 0, 46 << 2, 0, 8 << 2}[port%5],
	}
	binary.BigEndian.PutUint32(spec.Payload[4:], number*160)
	switch port % 3 {
	case 1:
		binary.BigEndian.PutUint32(spec.Payload, 0x8000_0000|number&0xffff)
		binary.BigEndian.PutUint32(spec.Payload[8:], 0x1234_5678)
	case 2:
		spec.TCP, spec.SegmentSize, spec.Length = &layers.TCP{Seq: number * 4 * segment}, segment, 40+4*segment
		r.offered += 3
	}
	r.next[port] = number
	r.offered++
	r.Enqueue(r.now, spec.Packet(&r.Pool))
}

func (r *rig) runUntil(end time.Duration) {
	for {
		p, wakeAt := r.Dequeue(r.now)
		switch {
		case p != nil:
			r.depart(p)
		case wakeAt <= r.now:
			r.t.Fatalf("at %v nothing is due, and the next look is at %v", r.now, wakeAt)
		case wakeAt == shaper.Never && end == shaper.Never:
			return
		case wakeAt > end:
			r.now = end
			return
		default:
			r.now = wakeAt
		}
	}
}

func (r *rig) depart(p *packet.Packet) {
	ip := p.IP()
	port, number := binary.BigEndian.Uint16(ip[20:]), binary.BigEndian.Uint32(ip[32:])
	if port%3 == 2 {
		number = binary.BigEndian.Uint32(ip[24:])
	}
	if number <= r.latest[port] {
		r.t.Fatalf("flow %d: %d left after %d", port, number, r.latest[port])
	}
	r.latest[port] = number
	r.sent += int64(p.Segments())
	r.Pool.Release(p)
}

func (r *rig) status() control.Link {
	status := engine.NewStatus(r.Link)
	r.Count(&status)
	var queued int64
	for _, class := range status.Classes {
		if queued += class.QueuedPackets; class.QueuedPackets < 0 || class.QueuedBytes < 0 {
			r.t.Fatalf("%+v", class)
		}
	}
	if r.offered != r.sent+r.dropped+queued {
		r.t.Fatalf("%d offered, but %d sent, %d dropped and %d queued", r.offered, r.sent, r.dropped, queued)
	}
	return status
}

func drawConfig(t *rapid.T) string {
	pick := func(lines ...string) string { return rapid.SampledFrom(lines).Draw(t, "line") + "\n" }
	var text strings.Builder
	text.WriteString(pick("upload = '2mbit'", "upload = '20mbit'", "upload = '1gbit'") + pick("", "builtin = false") + pick("", "overhead = 'conservative'"))
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "voice"}), 0, 3, rapid.ID).Draw(t, "names") {
		fmt.Fprintf(&text, "[[class]]\nname = '%s'\n", name)
		text.WriteString(pick("rate = '10%'", "rate = '64kbit'", "rate = '500kbit'") + pick("", "priority = 0", "priority = 7") +
			pick("", "bucket = '2packets'", "bucket = '5kB'", "bucket = '1MB'") + pick("", "", "set_dscp = 'EF'") +
			pick("", "", "police = { algorithm = 'token-bucket', rate = '1mbit', burst = '20kB', per = 'flow' }") +
			pick("match = [{ proto = 'udp' }]", "match = [{ local_port = '1000-1005' }]", "match = [{ call = 'audio' }]", "match = [{ dscp = 'EF' }, { local = '192.0.2.3' }]") +
			pick("", "overflow = 'drop-oldest'", "overflow = 'drop-frame'", "burst = '10kB'", "ceil = '100%'", "queue = 'fair'", "queue = 'fair'\nceil = '100%'",
				"queue = 'calls'", "queue = 'calls'\nceil = '100%'\noverflow = 'drop-oldest'", "per_host = { key = 'local', rate = '32kbit', bucket = '4kB' }",
				"queue = 'fair'\nper_host = { key = 'local', rate = '50kbit' }", "overflow = 'drop-oldest'\nper_host = { key = 'remote', rate = '60kbit' }"))
	}
	return text.String()
}

// keepsItsInvariants mixes configurations, arrivals and time. Packets stay in
// order, the counters add up, and what waits at a reload is sent.
func keepsItsInvariants(directory string) func(*rapid.T) {
	return func(t *rapid.T) {
		r := newRig(t, directory, drawConfig(t))
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0:
				before := r.dropped
				if r.reload(drawConfig(t)); r.dropped != before {
					t.Fatal("the reload dropped packets")
				}
			case 1:
				r.runUntil(r.now + rapid.SampledFrom([]time.Duration{1e3, 1e6, 50e6, 3e9, 100e9}).Draw(t, "pause"))
				r.Age(r.now)
			default:
				ports, gap := rapid.SliceOfN(rapid.Uint16Range(1000, 1015), 1, 4).Draw(t, "ports"), rapid.SampledFrom([]time.Duration{0, 1e5, 20e6}).Draw(t, "gap")
				for range rapid.IntRange(1, 30).Draw(t, "packets") {
					for _, port := range ports {
						r.offer(port)
					}
					r.runUntil(r.now + gap)
				}
			}
			r.status()
		}
		before := r.dropped
		r.reload(drawConfig(t))
		if r.runUntil(shaper.Never); r.dropped != before || r.sent+r.dropped != r.offered {
			t.Fatalf("of what waited at the last reload, %d were dropped and %d stayed", r.dropped-before, r.offered-r.sent-r.dropped)
		}
	}
}

func TestReloadsKeepOrderAndCounts(t *testing.T) { rapid.Check(t, keepsItsInvariants(t.TempDir())) }

func FuzzEngine(f *testing.F) {
	property := keepsItsInvariants(f.TempDir())
	f.Fuzz(rapid.MakeFuzz(property))
}

const streamClass = "upload = '10mbit'\n[[class]]\nname = 'stream'\nmatch = [{ proto = 'udp' }]\n"

func TestABucketThatShrinksKeepsWhatWaitsAndDropsWhatArrives(t *testing.T) {
	for _, kind := range []string{"", "overflow = 'drop-oldest'", "queue = 'fair'", "queue = 'calls'\noverflow = 'drop-oldest'"} {
		const port, waiting = 1020, 100
		r := newRig(t, t.TempDir(), streamClass+"rate = '1mbit'\nbucket = '1MB'")
		for range waiting {
			r.offer(port)
		}
		r.reload(streamClass + "rate = '100kbit'\nbucket = '5packets'\n" + kind)
		for range 20 {
			r.offer(port)
		}
		if r.runUntil(shaper.Never); r.sent != waiting || r.latest[port] != waiting*160 {
			t.Errorf("%q: %d were sent, the last with number %d", kind, r.sent, r.latest[port]/160)
		}
	}
}

func TestAReloadEndsTheWaitOfARateThatWasTooLow(t *testing.T) {
	r := newRig(t, t.TempDir(), streamClass+"rate = '1bit'")
	r.offer(1020)
	r.offer(1020)
	r.runUntil(time.Second)
	r.reload(streamClass + "rate = '1mbit'")
	// 200 bytes take 1.6 ms at the new rate.
	if r.runUntil(time.Second + 1600*time.Microsecond); r.sent != 2 {
		t.Errorf("%d were sent", r.sent)
	}
}

func TestCountersAndCallsOutliveAReload(t *testing.T) {
	const port, packets = 1000, 50
	r := newRig(t, t.TempDir(), "upload = '10mbit'")
	for range packets {
		r.offer(port + 6) // RTP, unmarked
		r.runUntil(r.now + 20*time.Millisecond)
	}
	before := r.status().Classes[0]
	r.reload("upload = '5mbit'\n[[class]]\nname = 'ssh'\nrate = '1mbit'\nmatch = [{ port = 22 }]")
	r.offer(port + 6)
	after := r.status().Classes[1]
	if before.Name != "voice" || after.Name != "voice" || before.Calls != 1 || after.Calls != 1 || after.ReceivedPackets != before.ReceivedPackets+1 {
		t.Errorf("before %+v\nafter %+v", before, after)
	}
}
