package sched_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

var (
	shallow  = shaper.Size{Packets: 20}
	ethernet = shaper.Overhead{Added: 38, Least: 84}
)

func borrower(rate, ceil float64, priority int) sched.Class {
	return sched.Class{Rate: mbit(rate), Ceil: mbit(ceil), Bucket: shallow, Priority: priority}
}

func TestIdleCapacityGoesByPriorityAndThenInProportion(t *testing.T) {
	l := newLink(mbit(20), borrower(1, 20, 4), borrower(3, 20, 4), borrower(1, 6, 0), borrower(2, 20, 7), borrower(5, 20, 0))
	for class, length := range []int{1500, 300, 1000, 1500} {
		l.start(source{class: uint8(class)}, mbit(25), sized(length))
	}
	// 13 are idle: 5 take the urgent class to its ceiling, and 8 are shared 1 to 3.
	rates := l.mbits(10 * time.Second)
	for class, want := range []float64{3, 9, 6, 2} {
		wantWithin(t, class, rates[source{class: uint8(class)}], want, 0.002)
	}

	l.start(source{class: 4}, mbit(5), sized(1250))
	l.mbits(time.Second)
	for _, d := range l.sent[4] {
		if d.waited > 2*ms {
			t.Fatalf("at %v a packet waited %v for capacity that was lent", d.at, d.waited)
		}
	}
}

func TestEveryClassGetsItsRateAndNoneExceedsItsCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const linkRate, run = 4.0, 5 * time.Second
		var classes []sched.Class
		left, limitless := linkRate, false
		for len(classes) < 5 && left > 0.2 {
			rate := rapid.Float64Range(0.1, left).Draw(t, "rate")
			left -= rate
			class := sched.Class{Rate: mbit(rate), Bucket: shallow, Priority: rapid.IntRange(0, 2).Draw(t, "priority")}
			class.Fair = rapid.Bool().Draw(t, "fair")
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 1:
				class.Ceil = mbit(rapid.Float64Range(rate, linkRate).Draw(t, "ceil"))
			case 2:
				class.Ceil, limitless = mbit(linkRate), true
			case 3:
				class.Burst = shaper.Size{Bytes: 3000}
			}
			classes = append(classes, class)
		}
		l := newLink(mbit(linkRate), classes...)
		for class := range classes {
			l.start(source{class: uint8(class)}, mbit(1.2*linkRate), sized(rapid.IntRange(300, 1500).Draw(t, "length")))
		}
		l.runUntil(time.Second)
		rates, total := l.mbits(run), 0.0
		edge := float64(len(classes)+1) * 1500 * 8 / 1e6 / run.Seconds() // a packet of each at the ends
		for i, class := range classes {
			got := rates[source{class: uint8(i)}]
			if least, most := class.Rate.PerSecond()/1e6, max(class.Rate.PerSecond(), class.Ceil.PerSecond())/1e6; got < least-edge || got > most+edge {
				t.Fatalf("class %d got %.4f Mbit/s, want %.4f to %.4f", i, got, least, most)
			}
			total += got
		}
		if total > linkRate+edge || limitless && total < linkRate-edge {
			t.Fatalf("the link carried %.4f Mbit/s", total)
		}
	})
}

func TestConstantRateClassStaysExactBesideABorrower(t *testing.T) {
	l := newLink(mbit(2), borrower(1, 2, 0), sched.Class{Rate: mbit(0.08), Bucket: roomy, Priority: 7})
	l.start(source{}, mbit(3), sized(1500))
	l.offer(1, 500, sized(200))
	l.runUntil(10 * time.Second)
	wantEvenGaps(t, l.sent[1], 500, 0, 20*ms)
}

func TestBurstLeavesAtLinkSpeedAndTheRestAtTheRate(t *testing.T) {
	l := newLink(mbit(80), sched.Class{Rate: mbit(0.8), Burst: shaper.Size{Bytes: 30_000}, Bucket: roomy})
	for _, start := range []time.Duration{0, time.Hour} {
		l.runUntil(start)
		clear(l.sent)
		l.offer(0, 40, sized(1000))
		l.runUntil(start + time.Second)
		wantEvenGaps(t, l.sent[0][:30], 30, start, ms/10)
		wantEvenGaps(t, l.sent[0][30:], 10, start+10*ms, 10*ms)
	}
}

func TestBorrowersMakeUpAStallWithoutABurst(t *testing.T) {
	l := newLink(mbit(10), borrower(10, 10, 4))
	l.offer(0, 20, sized(1250))
	l.runUntil(ms / 2)
	l.now += 8 * ms
	l.start(source{}, mbit(20), sized(1250))
	if rate := l.mbits(50 * ms)[source{}]; rate > 10.6 {
		t.Errorf("%.2f Mbit/s after the stall", rate)
	}
	l.runUntil(time.Second)
	if sent := l.Stats(0).Sent.Packets; sent != 1000 {
		t.Errorf("%d packets in the second", sent)
	}
}

func TestOverheadIsChargedToTheLinkAndToShares(t *testing.T) {
	l := newLinkFrom(sched.Config{Rate: mbit(10), Overhead: ethernet, Classes: []sched.Class{
		{Rate: mbit(2), Bucket: shallow},
		{Rate: mbit(2), RateOnWire: true, Bucket: shallow},
		{Rate: mbit(1), Ceil: mbit(10), RateOnWire: true, CeilOnWire: true, Bucket: shallow},
	}})
	for class := range uint8(3) {
		l.start(source{class: class}, mbit(10), sized(200))
	}
	const ip = 200.0 / 238
	rates := l.mbits(5 * time.Second)
	for class, want := range []float64{2, 2 * ip, (10 - 2/ip - 2) * ip} {
		wantWithin(t, class, rates[source{class: uint8(class)}], want, 0.001)
	}
}

func TestPrefillTurnsFramesIntoAnEvenPayloadRate(t *testing.T) {
	l := newLink(mbit(20), sched.Class{Rate: mbit(8), CountPayload: true, Prefill: 100 * ms, Bucket: roomy})
	play := func() {
		for frame := range 250 { // 25 a second, a large one and four small, of 1000-byte payloads
			l.offer(0, []int{120, 20, 20, 20, 20}[(frame+3)%5], sized(1028))
			l.runUntil(l.now + 40*ms)
		}
		l.runUntil(l.now + time.Minute)
	}
	play()
	wantEvenGaps(t, l.sent[0], 10_000, 100*ms, ms)
	play()
	if underruns := l.Stats(0).Underruns; underruns != 1 {
		t.Errorf("%d underruns, want the one between the two streams", underruns)
	}
}

func TestSetDSCPKeepsTheECNBits(t *testing.T) {
	ef := uint8(46)
	l := newLink(mbit(10), sched.Class{Rate: mbit(1), Bucket: roomy, SetDSCP: &ef})
	l.offer(0, 1, packettest.Spec{TrafficClass: 8<<2 | 2})
	l.runUntil(ms)
	if got := l.sent[0][0].trafficClass; got != 46<<2|2 {
		t.Errorf("traffic class %08b", got)
	}
}

func TestSharesGiveWayToAPlainRateInSmallPackets(t *testing.T) {
	l := newLinkFrom(sched.Config{Rate: mbit(10), Overhead: ethernet, Classes: []sched.Class{
		{Rate: mbit(6), Ceil: mbit(10), RateOnWire: true, CeilOnWire: true, Bucket: shallow},
		borrower(4, 10, 7),
	}})
	l.start(source{class: 0}, mbit(10), sized(1500))
	l.start(source{class: 1}, mbit(10), sized(100))
	wantWithin(t, "plain rate", l.mbits(10 * time.Second)[source{class: 1}], 4, 0.001)
}
