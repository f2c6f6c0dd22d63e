package sched_test

import (
	"testing"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

func TestLimitHoldsOverRateCeilAndBurst(t *testing.T) {
	for name, class := range map[string]sched.Class{
		"constant": {Rate: mbit(10)},
		"borrower": {Rate: mbit(1), Ceil: mbit(20)},
		"burst":    {Rate: mbit(10), Burst: shaper.Size{Bytes: 1e6}},
		"fair":     {Rate: mbit(10), Ceil: mbit(20), Fair: true},
		"calls":    {Rate: mbit(10), Ceil: mbit(20), Calls: true},
	} {
		class.Limit, class.Bucket = mbit(4), shaper.Size{Bytes: 1e5}
		l := newLink(mbit(20), class)
		l.start(source{}, mbit(30), sized(1000))
		wantWithin(t, name, l.mbits(time.Second)[source{}], 4, 0.005)
	}
}

func TestLeaseOutlastsRetuneAndReloadAndEndsByItself(t *testing.T) {
	// In the second between lapse and restoration, the lower of lease and fallback holds.
	for leased, between := range map[float64]float64{8: 4, 2: 2} {
		config := sched.Config{Rate: mbit(20), Classes: []sched.Class{{Rate: mbit(10), Limit: mbit(4), Bucket: shaper.Size{Bytes: 1e5}}}}
		l := newLinkFrom(config)
		l.start(source{}, mbit(30), sized(1000))
		l.SetLease(0, 0, sched.Lease{Rate: mbit(leased), Fallback: mbit(4), Lapses: time.Second, Restored: 2 * time.Second})
		l.Retune(0, config)
		l.Reload(0, config, func(*packet.Packet, *packet.Flow) int { return 0 })
		for _, want := range []float64{leased, between, 4} {
			wantWithin(t, leased, l.mbits(time.Second)[source{}], want, 0.005)
		}
	}
}

func TestFallbackCutsShortTheWaitOfATinyLease(t *testing.T) {
	l := newLink(mbit(20), sched.Class{Rate: mbit(10), Limit: mbit(4), Bucket: shaper.Size{Bytes: 1e5}})
	l.SetLease(0, 0, sched.Lease{Rate: mbit(0.0001), Fallback: mbit(4), Restored: time.Second})
	l.start(source{}, mbit(30), sized(1000))
	l.runUntil(time.Second)
	wantWithin(t, "rate", l.mbits(time.Second)[source{}], 4, 0.005)
}

func TestLimitedBucketKeepsItsDrainTime(t *testing.T) {
	l := newLink(mbit(20), sched.Class{Rate: mbit(10), Limit: mbit(2), Bucket: shaper.Size{Bytes: 125_000}})
	l.start(source{}, mbit(30), sized(1000))
	l.runUntil(time.Second)
	wantWithin(t, "delay", l.Stats(0).Delay.Max.Seconds(), 0.1, 0.05)
}

func TestLimitCountsTheTimeThatGoesUnused(t *testing.T) {
	for offered, unused := range map[float64]float64{1: 0.75, 8: 0} {
		l := newLink(mbit(20), sched.Class{Rate: mbit(10), Limit: mbit(4), Bucket: shaper.Size{Bytes: 1e5}})
		l.start(source{}, mbit(offered), sized(1000))
		l.runUntil(time.Second)
		wantWithin(t, offered, l.LimitUse(l.now, 0).Unused.Seconds(), unused, 0.01)
	}
}
