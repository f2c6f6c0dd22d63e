package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-shaper/weir/shaper"
)

const (
	decisionRate = "million decisions/s"

	// Full packets are offered at twice the limit.
	limitBits, limitBurstBytes = 6e9, 750_000
	limitWindow                = time.Millisecond
	decisionSpacing            = time.Microsecond
)

var (
	limitRate  = shaper.BitsPerSecond(limitBits)
	limitBurst = shaper.Size{Bytes: limitBurstBytes}
)

// policers lists each algorithm, with its keys in a file and its maker in Go.
var policers = []struct {
	name, keys string
	fresh      func() shaper.Policer
}{
	{"token-bucket", "burst = '16MB'", func() shaper.Policer { return shaper.NewTokenBucket(limitRate, limitBurst) }},
	{"leaky-meter", "burst = '16MB'", func() shaper.Policer { return shaper.NewLeakyMeter(limitRate, limitBurst) }},
	{"fixed-window", "window = '10ms'", func() shaper.Policer { return shaper.NewFixedWindow(limitRate, limitWindow) }},
	{"sliding-log", "window = '10ms'", func() shaper.Policer { return shaper.NewSlidingLog(limitRate, limitWindow) }},
	{"sliding-counter", "window = '10ms'", func() shaper.Policer { return shaper.NewSlidingCounter(limitRate, limitWindow, 10) }},
}

// How fast a Go program gets a decision. Each limiter is told the time, and so reads no clock.
// The peer takes a lock, which weir's leave to their caller.
func init() {
	peer := inProcess("x/time/rate", decisions(func() func(time.Duration) bool {
		limiter, origin := rate.NewLimiter(limitBits/8, limitBurstBytes), time.Now()
		return func(now time.Duration) bool { return limiter.AllowN(origin.Add(now), fullPacketBytes) }
	}))
	var contenders []contender
	for _, p := range policers {
		contenders = append(contenders, inProcess("weir, "+p.name, decisions(func() func(time.Duration) bool {
			policer := p.fresh()
			return func(now time.Duration) bool {
				return policer.Allow(now, shaper.Load{Packets: 1, Bytes: fullPacketBytes})
			}
		})))
	}
	scenarios["bucket"] = []trial{{
		name: "half refused", contenders: append(contenders, peer), against: []contender{peer},
		metrics: []metric{{decisionRate, times(2, peer)}}, measure: ownWork,
	}}
}

func decisions(newLimiter func() func(now time.Duration) bool) measurement {
	return func(_ context.Context, s setup) (figures, error) {
		const batch = 256
		allow := newLimiter()
		var asked, allowed int
		speed := millionsPerSecond(s.duration/10, func() int {
			for range batch {
				if asked++; allow(time.Duration(asked) * decisionSpacing) {
					allowed++
				}
			}
			return batch
		})
		if percentOff(float64(allowed), float64(asked)/2) > 15 {
			return nil, fmt.Errorf("it allowed %d of %d, where half are within the limit", allowed, asked)
		}
		return figures{decisionRate: speed}, nil
	}
}
