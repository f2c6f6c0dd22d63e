package sched_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

var roomy = shaper.Size{Bytes: 1e9}

func ExampleScheduler() {
	var pool packet.Pool
	s := sched.New(sched.Config{
		Rate:    shaper.BitsPerSecond(10e6),
		Classes: []sched.Class{{Rate: shaper.BitsPerSecond(1e6), Bucket: shaper.Size{Packets: 2}}},
	}, &pool)
	for range 5 {
		s.Enqueue(0, 0, &packet.Flow{}, pool.Copy(nil, make([]byte, 1250)))
	}
	for now := time.Duration(0); now != shaper.Never; {
		var p *packet.Packet
		if p, now = s.Dequeue(now); p != nil {
			fmt.Println("sent at", now)
			pool.Release(p)
		}
	}
	fmt.Println(s.Stats(0).Dropped.Packets, "dropped")
	// Output:
	// sent at 0s
	// sent at 10ms
	// sent at 20ms
	// 2 dropped
}

func wantEvenGaps(t *testing.T, sent []departure, count int, first, gap time.Duration) {
	t.Helper()
	if len(sent) != count {
		t.Fatalf("%d departures, want %d", len(sent), count)
	}
	for i, d := range sent {
		if want := first + time.Duration(i)*gap; d.at != want {
			t.Fatalf("departure %d at %v, want %v", i, d.at, want)
		}
	}
}

func TestBurstsLeaveAtAHundredASecond(t *testing.T) {
	l := newLink(mbit(10), sched.Class{Rate: shaper.PacketsPerSecond(100), Bucket: shaper.Size{Packets: 1500}})
	for _, burst := range []int{1000, 0, 500} {
		l.offer(0, burst, sized(200))
		l.runUntil(l.now + time.Second)
	}
	l.runUntil(time.Minute)
	wantEvenGaps(t, l.sent[0], 1500, 0, 10*ms)
}

func TestBurstOf300Into40PacketsDelivers41(t *testing.T) {
	superPacket := packettest.Spec{Payload: make([]byte, 300*100), SegmentSize: 100}
	for _, overflow := range []shaper.Overflow{shaper.DropNewest, shaper.DropOldest} {
		for count, spec := range map[int]packettest.Spec{300: sized(128), 1: superPacket} {
			l := newLink(mbit(10), sched.Class{Rate: mbit(0.1024), Bucket: shaper.Size{Packets: 40}, Overflow: overflow})
			l.offer(0, count, spec)
			l.runUntil(time.Second)
			wantEvenGaps(t, l.sent[0], 41, 0, 10*ms)
			stats := l.Stats(0)
			if stats.Dropped != (shaper.Load{Packets: 259, Bytes: 259 * 128}) || stats.Delay.Max != 400*ms {
				t.Errorf("got %+v", stats)
			}
			if stats.Delay.P50 < 200*ms || stats.Delay.P50 > 202*ms {
				t.Errorf("median delay %v, want 200ms", stats.Delay.P50)
			}
		}
	}
}

func TestEmptyBucketIsIdleOnlyOnceTheLastPacketsTimeHasGoneBy(t *testing.T) {
	l := newLink(mbit(10), sched.Class{Rate: mbit(1), Bucket: roomy})
	l.offer(0, 1, sized(1250))
	l.runUntil(4 * ms)
	l.offer(0, 1, sized(1250))
	l.runUntil(time.Hour)
	wantEvenGaps(t, l.sent[0], 2, 0, 10*ms)

	l.offer(0, 24, sized(1250))
	l.runUntil(2 * time.Hour)
	wantEvenGaps(t, l.sent[0][2:], 24, time.Hour, 10*ms)
}

func TestClassKeepsItsOwnClockOnAFullLink(t *testing.T) {
	l := newLink(mbit(1), sched.Class{Rate: mbit(0.92), Bucket: roomy}, sched.Class{Rate: mbit(0.08), Bucket: roomy, Priority: 7})
	l.offer(0, 1000, sized(1500))
	l.offer(1, 500, sized(200))
	l.runUntil(time.Minute)
	wantEvenGaps(t, l.sent[1], 500, 0, 20*ms)
}

func TestPriorityThenFileOrderDecidesBetweenClassesDueTogether(t *testing.T) {
	var classes []sched.Class
	for _, priority := range []int{4, 7, 0, 4} {
		classes = append(classes, sched.Class{Rate: mbit(1), Bucket: roomy, Priority: priority})
	}
	l := newLink(mbit(10), classes...)
	for _, class := range []int{3, 1, 0, 2} {
		l.offer(class, 1, sized(100))
	}
	for _, want := range []byte{2, 0, 3, 1} {
		if p, _ := l.Dequeue(0); p.Link()[0] != want {
			t.Fatalf("class %d left, want %d", p.Link()[0], want)
		}
	}
}

func TestLinkRateHoldsOverPacketRatesAndPriorityWins(t *testing.T) {
	class := sched.Class{Rate: shaper.PacketsPerSecond(60), Bucket: roomy, Priority: 4}
	urgent := class
	urgent.Priority = 0
	l := newLink(mbit(1), class, urgent) // 100 of these packets a second
	l.offer(0, 1000, sized(1250))
	l.offer(1, 1000, sized(1250))
	l.runUntil(10 * time.Second)
	if other, first := len(l.sent[0]), len(l.sent[1]); first != 600 || other < 400 || other > 403 {
		t.Errorf("sent %d and %d, want 600 and 400", first, other)
	}
}

func TestSuperPacketIsCutToTheQuantum(t *testing.T) {
	for rate, segments := range map[float64]int64{10: 1, 100: 1, 1000: 16, 10_000: 40} {
		l := newLink(mbit(rate), sched.Class{Rate: mbit(rate), Bucket: roomy})
		l.offer(0, 1, packettest.Spec{Payload: make([]byte, 40*1472), SegmentSize: 1472})
		l.runUntil(time.Second)
		if got := l.sent[0][0].load; got.Packets != segments || l.Stats(0).Sent.Bytes != 40*1500 {
			t.Errorf("at %v Mbit/s the first piece is %+v, want %d segments", rate, got, segments)
		}
	}
}

func TestFasterPacesEmptyTheBuckets(t *testing.T) {
	l := newLink(mbit(10), sched.Class{Rate: mbit(0.01), Bucket: roomy})
	l.offer(0, 100, sized(1250))
	l.SetPace(sched.LinkSpeed)
	l.runUntil(50 * ms)
	wantEvenGaps(t, l.sent[0], 50, 0, ms)
	l.SetPace(sched.Unlimited)
	l.runUntil(51 * ms)
	wantEvenGaps(t, l.sent[0][50:], 50, 50*ms, 0)
}

func TestNoIntervalExceedsTheRateAndCountersAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var classes []sched.Class
		for range 3 {
			classes = append(classes, sched.Class{
				Rate:     mbit(rapid.Float64Range(0.064, 30).Draw(t, "rate")),
				Bucket:   shaper.Size{Bytes: shaper.Bytes(rapid.IntRange(1, 100_000).Draw(t, "bucket"))},
				Overflow: shaper.Overflow(rapid.IntRange(0, 1).Draw(t, "overflow")),
			})
		}
		l := newLink(mbit(90), classes...)
		for range 40 {
			spec := packettest.Spec{Length: rapid.IntRange(29, 9000).Draw(t, "length"), SegmentSize: 1472}
			l.offer(rapid.IntRange(0, 2).Draw(t, "class"), rapid.IntRange(1, 20).Draw(t, "count"), spec)
			step := time.Duration(rapid.Int64Range(0, int64(30*ms)).Draw(t, "step"))
			if rapid.Bool().Draw(t, "stall") {
				l.now += step
			} else {
				l.runUntil(l.now + step)
			}
		}
		l.runUntil(time.Hour)
		for class, sent := range l.sent {
			var total shaper.Load
			// The level of a bucket that leaks at the rate is the excess of the worst interval.
			var level float64
			var last time.Duration
			bytesPerSecond := classes[class].Rate.PerSecond() / 8
			for _, d := range sent {
				level = max(0, level-(d.at-last).Seconds()*bytesPerSecond) + float64(d.load.Bytes)
				last, total = d.at, total.Plus(d.load)
				if limit := 1500 + 0.010001*bytesPerSecond; level > limit {
					t.Fatalf("class %d is %.0f bytes over its rate at %v, limit %.0f", class, level, d.at, limit)
				}
			}
			if stats := l.Stats(class); stats.Sent != total || stats.Received != total.Plus(stats.Dropped) {
				t.Fatalf("class %d sent %+v, and counted %+v", class, total, stats)
			}
		}
	})
}
