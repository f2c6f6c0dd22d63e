package sched_test

import (
	"runtime"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

func perHost(rate shaper.Rate, bucket shaper.Size) sched.Class {
	return sched.Class{Rate: mbit(100_000), Bucket: roomy, PerHost: &shaper.PerHost{Prefix4: 32, Prefix6: 128, Rate: rate, Bucket: bucket}}
}

func TestEachHostHasALeakyBucketLikeAClassOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alone := sched.Class{Rate: mbit(1), Bucket: rapid.SampledFrom([]shaper.Size{{Packets: 1}, {Packets: 5}, {Bytes: 4000}}).Draw(t, "bucket")}
		subject, model := newLink(mbit(100_000), perHost(alone.Rate, alone.Bucket)), newLink(mbit(100), alone, alone, alone)
		for range 30 {
			host, count := rapid.IntRange(0, 2).Draw(t, "host"), rapid.IntRange(1, 4).Draw(t, "count")
			spec := packettest.Spec{Length: rapid.IntRange(100, 3000).Draw(t, "length"), SegmentSize: 972}
			subject.offerFrom(source{host: uint32(host)}, count, spec)
			model.offer(host, count, spec)
			// Packets take multiples of 8 µs, so no later arrival ties with a departure.
			end := model.now + time.Duration(rapid.IntRange(1, 2000).Draw(t, "pause"))*8*time.Microsecond + time.Microsecond/4
			subject.runUntil(end)
			model.runUntil(end)
		}
		subject.runUntil(time.Hour)
		model.runUntil(time.Hour)
		for _, got := range subject.sent[0] {
			if len(model.sent[got.host]) == 0 {
				t.Fatalf("%+v is one too many", got)
			}
			want := model.sent[got.host][0]
			model.sent[got.host] = model.sent[got.host][1:]
			if got.load != want.load || (got.at-want.at).Abs() > time.Microsecond {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		if missing := len(model.sent[0]) + len(model.sent[1]) + len(model.sent[2]); missing > 0 {
			t.Fatalf("%d packets are missing", missing)
		}
	})
}

func TestHostIsAPrefixAndMayHaveABurst(t *testing.T) {
	class := perHost(mbit(0.8), roomy)
	class.PerHost.Prefix4, class.PerHost.Burst = 24, shaper.Size{Bytes: 10_000}
	l := newLink(mbit(100_000), class)
	for _, host := range []uint32{0x0100, 0x01ff, 0x0200} {
		l.offerFrom(source{host: host}, 100, sized(1000))
	}
	rates := l.mbits(505 * ms)
	const perPacket = 8000 / 1e6 / 0.505
	wantWithin(t, "first /24", rates[source{host: 0x0100}]+rates[source{host: 0x01ff}], 60*perPacket, 1e-9)
	wantWithin(t, "second /24", rates[source{host: 0x0200}], 60*perPacket, 1e-9)
}

func TestSparseFlowPassesItsOwnHostsBacklog(t *testing.T) {
	class := perHost(mbit(5), shaper.Size{Bytes: 128_000})
	class.Fair = true
	l, voice := newLink(mbit(100_000), class), source{port: 5000}
	l.start(source{}, mbit(10), sized(1500))
	l.start(voice, mbit(0.08), sized(200))
	rates := l.mbits(5 * time.Second)
	wantWithin(t, "host", rates[source{}]+rates[voice], 5, 0.001)
	for _, d := range l.sent[0] {
		if d.source == voice && d.waited > 2400*time.Microsecond {
			t.Fatalf("waited %v", d.waited)
		}
	}
}

func heapBytes() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

func TestFullTableLetsNobodyEscapeAndAnIdleHostCostsLittle(t *testing.T) {
	l, ip := newLink(mbit(100_000), perHost(shaper.PacketsPerSecond(0.1), roomy)), sized(64).Bytes()
	before := heapBytes()
	for host := range uint32(shaper.MaxHosts) {
		l.enqueue(source{host: host}, ip, 0)
		l.runUntil(l.now + time.Microsecond)
		l.sent[0] = l.sent[0][:0]
	}
	if each := (heapBytes() - before) / shaper.MaxHosts; each > 200 || l.Stats(0).Hosts.Entries != shaper.MaxHosts {
		t.Errorf("%d hosts of %.0f bytes each", l.Stats(0).Hosts.Entries, each)
	}
	start := l.now
	for newcomer := range uint32(3) {
		l.enqueue(source{host: shaper.MaxHosts + newcomer}, ip, 0)
	}
	l.runUntil(time.Minute)
	wantEvenGaps(t, l.sent[0], 3, start, 10*time.Second)
	for range shaper.MaxHosts / 100 {
		l.Age(l.now)
	}
	if hosts := l.Stats(0).Hosts.Entries; hosts != 0 {
		t.Errorf("%d idle hosts are remembered", hosts)
	}
}

func TestAnyQueueKeepsEachFlowsOrderAndEveryPacketIsCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SampledFrom([]shaper.Size{{Packets: 1}, {Packets: 9}, {Bytes: 100}, {Bytes: 20_000}, roomy})
		class := perHost(mbit(0.5), sizes.Draw(t, "host bucket"))
		class.Rate, class.Bucket, class.Fair = mbit(1), sizes.Draw(t, "bucket"), rapid.Bool().Draw(t, "fair")
		class.Overflow = shaper.Overflow(rapid.IntRange(0, 2).Draw(t, "overflow"))
		if class.Fair && rapid.Bool().Draw(t, "no host buckets") {
			class.PerHost = nil
		}
		if !class.Fair && rapid.Bool().Draw(t, "calls") {
			class.PerHost, class.Calls, class.Ceil = nil, true, class.Rate
		}
		l := newLinkFrom(sched.Config{Rate: mbit(1), Download: rapid.Bool().Draw(t, "download"), Classes: []sched.Class{class}})
		for range 60 {
			from := source{host: rapid.Uint32Range(0, 3).Draw(t, "host"), port: rapid.Uint16Range(0, 3).Draw(t, "port")}
			l.tag = packet.Tag{Flow: 4*from.host + uint32(from.port), Stream: 1, Frame: rapid.Uint8Range(0, 2).Draw(t, "frame")}
			l.offerFrom(from, rapid.IntRange(1, 3).Draw(t, "count"), packettest.Spec{Length: rapid.IntRange(29, 6000).Draw(t, "length"), SegmentSize: 1000})
			if queued := l.Stats(0).Queued; class.Bucket.Packets > 0 && queued.Packets > class.Bucket.Packets {
				t.Fatalf("%+v in a bucket of %+v", queued, class.Bucket)
			}
			l.Age(l.now)
			l.runUntil(l.now + rapid.SampledFrom([]time.Duration{0, ms, 30 * ms, 3 * time.Second}).Draw(t, "pause"))
		}
		l.SetPace(sched.Pace(rapid.IntRange(0, 2).Draw(t, "pace")))
		l.runUntil(time.Hour)
		arrivals := map[source]time.Duration{}
		for _, d := range l.sent[0] {
			if d.at-d.waited < arrivals[d.source] {
				t.Fatalf("%+v overtook another packet", d)
			}
			arrivals[d.source] = d.at - d.waited
		}
		if stats := l.Stats(0); stats.Queued != (shaper.Load{}) || !l.Empty() {
			t.Fatalf("at the end: %+v", stats)
		}
	})
}
