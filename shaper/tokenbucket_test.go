package shaper_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleTokenBucket() {
	policer := shaper.NewTokenBucket(shaper.PacketsPerSecond(10), shaper.Size{Packets: 2})
	for _, milliseconds := range []int{0, 1, 99, 100} {
		now := time.Duration(milliseconds) * time.Millisecond
		fmt.Println(now, policer.Allow(now, shaper.Load{Packets: 1, Bytes: 1000}))
	}
	// Output:
	// 0s true
	// 1ms true
	// 99ms false
	// 100ms true
}

func TestTokenBucketAdmitsTheBurstPlusTheRateInEveryInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicerTrial(t)
		build := func() shaper.Policer { return shaper.NewTokenBucket(p.rate, p.burst) }
		p.compare(t, build, p.fitsBucket)
	})
}
