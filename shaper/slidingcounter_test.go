package shaper_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleSlidingCounter() {
	policer := shaper.NewSlidingCounter(shaper.PacketsPerSecond(2), time.Second, 10)
	for _, milliseconds := range []int{950, 960, 1000, 1950, 2000} {
		now := time.Duration(milliseconds) * time.Millisecond
		fmt.Println(now, policer.Allow(now, shaper.Load{Packets: 1, Bytes: 1000}))
	}
	// Output:
	// 950ms true
	// 960ms true
	// 1s false
	// 1.95s false
	// 2s true
}

func TestSlidingCounterCountsWholeSlotsAndNeverOverfillsAWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicerTrial(t)
		build := func() shaper.Policer { return shaper.NewSlidingCounter(p.rate, p.window, p.slots) }
		p.compare(t, build, func(now time.Duration, amount int64) bool {
			slots := time.Duration(p.slots)
			slot := (p.window + slots - 1) / slots
			fits := p.fitsSince(now.Truncate(slot)-time.Duration(p.slots)*slot, amount)
			if fits && !p.fitsSince(now-p.window+1, amount) {
				t.Fatalf("the window that ends at %v holds too much", now)
			}
			return fits
		})
	})
}
