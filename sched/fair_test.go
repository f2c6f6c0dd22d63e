package sched_test

import (
	"testing"
	"time"

	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

func fairLink(rate float64, download bool) *link {
	return newLinkFrom(sched.Config{Rate: mbit(rate), Download: download, Classes: []sched.Class{
		{Rate: mbit(rate), Ceil: mbit(rate), Fair: true, Bucket: shaper.Size{Bytes: 256_000}},
	}})
}

func TestHostsShareEvenlyAndThenTheirFlows(t *testing.T) {
	l := fairLink(16, false)
	l.start(source{host: 1}, mbit(20), sized(400))
	for port := range uint16(16) {
		l.start(source{host: 2, port: port}, mbit(1+float64(port)), sized(1500-50*int(port)))
	}
	for from, rate := range l.mbits(5 * time.Second) {
		wantWithin(t, from, rate, map[uint32]float64{1: 8, 2: 0.5}[from.host], 0.01)
	}
}

func TestHostCannotGainByOpeningAFlowForEachPacket(t *testing.T) {
	l := fairLink(10, false)
	l.start(source{host: 1}, mbit(20), sized(1500))
	greedy := l.start(source{host: 2}, mbit(20), sized(500))
	for l.now < 4*time.Second {
		greedy.port++
		l.runUntil(l.now + greedy.gap)
	}
	var bytes [3]float64
	for _, d := range l.sent[0] {
		bytes[d.host] += float64(d.load.Bytes)
	}
	wantWithin(t, "ratio", bytes[2]/bytes[1], 1, 0.01)
}

func TestSparseFlowWaitsForOnePacketAndLosesNone(t *testing.T) {
	const fullPacketTime = 1200 * time.Microsecond
	l := fairLink(10, false)
	for port := range uint16(16) {
		l.start(source{host: uint32(port % 4), port: port}, mbit(5), sized(1500))
	}
	l.runUntil(100 * ms)
	voice := source{port: 5000}
	l.start(voice, mbit(0.08), sized(200))
	wantWithin(t, "voice", l.mbits(10 * time.Second)[voice], 0.08, 1e-9)
	for _, d := range l.sent[0] {
		if d.source == voice && d.waited > fullPacketTime {
			t.Fatalf("waited %v at %v", d.waited, d.at)
		}
	}
}

// The signals come an interval after the queue began to stand, and then at
// interval/√n (RFC 8289 section 3.3).
func TestStandingQueueIsSignalledAtCoDelsTimes(t *testing.T) {
	for _, ecn := range []uint8{0, 2} {
		l := fairLink(10, false)
		l.offer(0, 100, packettest.Spec{Length: 1250, TrafficClass: ecn})
		l.start(source{}, mbit(10), packettest.Spec{Length: 1250, TrafficClass: ecn})
		for signals, at := range []time.Duration{105 * ms, 205 * ms, 276 * ms, 334 * ms, 384 * ms} {
			for _, check := range []int{signals, signals + 1} {
				l.runUntil(at + time.Duration(check-signals))
				stats := l.Stats(0)
				if got := [...]int64{stats.Drops[shaper.Delayed], 0, stats.Marked}; got[ecn] != int64(check) || got[2-ecn] != 0 {
					t.Fatalf("ECN %d, at %v: %+v, want %d signals", ecn, l.now, stats, check)
				}
			}
		}
		if ecn != 0 && l.sent[0][105].trafficClass != 3 {
			t.Errorf("the marked packet is %+v", l.sent[0][105])
		}
	}
}

func TestSenderThatIgnoresSignalsIsHeldToAShortQueue(t *testing.T) {
	for rate, longest := range map[float64]time.Duration{20: 10 * ms, 1: 36 * ms} {
		l := fairLink(rate, false)
		l.start(source{}, mbit(3*rate), packettest.Spec{Length: 1500, TrafficClass: 2})
		l.runUntil(2 * time.Second)
		wantWithin(t, "rate", l.mbits(6 * time.Second)[source{}], rate, 0.003)
		for _, d := range l.sent[0] {
			if d.waited > longest {
				t.Fatalf("at %v Mbit/s a packet waited %v", rate, d.waited)
			}
		}
	}
}

func TestOverflowComesOutOfTheLongestQueue(t *testing.T) {
	l := fairLink(1000, false)
	l.offerFrom(source{host: 1, port: 1}, 200, sized(1000))
	l.offerFrom(source{host: 1, port: 2}, 50, sized(1000))
	l.offerFrom(source{host: 2, port: 1}, 60, sized(1000))
	rates := l.mbits(8 * ms) // a packet is 1 Mbit/s
	for from, want := range map[source]float64{{host: 1, port: 1}: 146, {host: 1, port: 2}: 50, {host: 2, port: 1}: 60} {
		wantWithin(t, from, rates[from], want, 1e-9)
	}
}

func TestDownloadPaysForItsDropsButAFloodCannotStopIt(t *testing.T) {
	l := fairLink(10, true)
	l.offer(0, 150, sized(1250))
	l.runUntil(time.Second)
	if last := l.sent[0][len(l.sent[0])-1].at; len(l.sent[0]) != 149 || last != 149*ms {
		t.Errorf("%d packets left until %v; want all but one, in the time of all", len(l.sent[0]), last)
	}
	l.start(source{}, mbit(50), sized(1250))
	l.runUntil(3 * time.Second)
	wantWithin(t, "flood", l.mbits(5 * time.Second)[source{}], 10/1.1, 0.02)
}
