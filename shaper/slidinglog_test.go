package shaper_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleSlidingLog() {
	policer := shaper.NewSlidingLog(shaper.PacketsPerSecond(2), time.Second)
	for _, milliseconds := range []int{950, 960, 1000, 1949, 1950} {
		now := time.Duration(milliseconds) * time.Millisecond
		fmt.Println(now, policer.Allow(now, shaper.Load{Packets: 1, Bytes: 1000}))
	}
	// Output:
	// 950ms true
	// 960ms true
	// 1s false
	// 1.949s false
	// 1.95s true
}

func TestSlidingLogCountsExactlyTheLastWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicerTrial(t)
		build := func() shaper.Policer { return shaper.NewSlidingLog(p.rate, p.window) }
		p.compare(t, build, func(now time.Duration, amount int64) bool {
			return p.fitsSince(now-p.window+1, amount)
		})
	})
}

func TestCrowdedSlidingLogKeepsItsLimitAndNearlyAllOfItsRate(t *testing.T) {
	const limit, windows, gap = 3 * shaper.MaxLogEntries, 5, 2 * time.Microsecond
	log := shaper.NewSlidingLog(shaper.PacketsPerSecond(limit), time.Second)
	var passed []time.Duration
	for now := time.Duration(0); now < windows*time.Second; now += gap {
		if log.Allow(now, onePacket) {
			passed = append(passed, now)
		}
	}
	if len(passed) != windows*limit {
		t.Fatalf("%d passed, want %d", len(passed), windows*limit)
	}
	for i, at := range passed[limit:] {
		if span := at - passed[i]; span < time.Second || span > time.Second+time.Second/1000 {
			t.Fatalf("packet %d passed %v after the one whose place it takes, want 1s to 1.001s", i+limit, span)
		}
	}
}
