package shaper_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleLeakyMeter() {
	policer := shaper.NewLeakyMeter(shaper.BitsPerSecond(8000), shaper.Size{Bytes: 1500})
	for _, milliseconds := range []int{0, 499, 500} {
		now := time.Duration(milliseconds) * time.Millisecond
		fmt.Println(now, policer.Allow(now, shaper.Load{Packets: 1, Bytes: 1000}))
	}
	// Output:
	// 0s true
	// 499ms false
	// 500ms true
}

func TestLeakyMeterAdmitsItsCapacityPlusTheRateInEveryInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicerTrial(t)
		build := func() shaper.Policer { return shaper.NewLeakyMeter(p.rate, p.burst) }
		p.compare(t, build, p.fitsBucket)
	})
}
