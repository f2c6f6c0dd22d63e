package shaper_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleFixedWindow() {
	policer := shaper.NewFixedWindow(shaper.PacketsPerSecond(2), time.Second)
	for _, milliseconds := range []int{997, 998, 999, 1000, 1001} {
		now := time.Duration(milliseconds) * time.Millisecond
		fmt.Println(now, policer.Allow(now, shaper.Load{Packets: 1, Bytes: 1000}))
	}
	// Output:
	// 997ms true
	// 998ms true
	// 999ms false
	// 1s true
	// 1.001s true
}

func TestFixedWindowCountsFromTheLastEdge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicerTrial(t)
		build := func() shaper.Policer { return shaper.NewFixedWindow(p.rate, p.window) }
		p.compare(t, build, func(now time.Duration, amount int64) bool {
			return p.fitsSince(now.Truncate(p.window), amount)
		})
	})
}
