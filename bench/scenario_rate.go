package main

import (
	"context"
	"math"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const rateError = "rate error, %"

var mixedSizes = []int{64, 1500, 576, 1200}

// How close an overloaded class comes to its rate.
func init() {
	add := func(rate traffic.Rate, packets string, limit float64, contenders []contender, stream func(*setup) traffic.Stream) {
		scenarios["rate"] = append(scenarios["rate"], trial{
			name: rate.String() + ", " + packets, shaping: roomy(rate), contenders: contenders, against: kernelShapers,
			metrics: []metric{{rateError, atMost(limit)}, {name: cpuPercent}},
			measure: func(ctx context.Context, s setup) (figures, error) {
				offered := stream(&s)
				arrivals, measured, err := s.play(ctx, offered)
				if err == nil {
					measured[rateError] = percentOff(float64(arrivals.Rate()), float64(rate))
				}
				return measured, err
			},
		})
	}
	add(8*traffic.Kbit, "64 B", 0.01, weirAndKernel, func(s *setup) traffic.Stream {
		s.duration *= 2 // for about thirty packets
		return s.stream(s.overload(64))
	})
	for _, rate := range []traffic.Rate{traffic.Mbit, 100 * traffic.Mbit} {
		add(rate, "mixed sizes", 0.01, weirAndKernel, func(s *setup) traffic.Stream { return s.stream(s.overload(mixedSizes...)) })
	}
	// One core cannot send so many packets one by one.
	superPackets := func(s *setup) traffic.Stream {
		stream := s.stream(s.overload(42 * fullPacketBytes))
		stream.SegmentBytes = fullPacketBytes
		return stream
	}
	fast := []contender{weir, fullSizeTBF, fullSizeHTB}
	add(traffic.Gbit, "super-packets", 0.01, fast, superPackets)
	add(5*traffic.Gbit, "super-packets", 0.5, fast, superPackets)
}

func percentOff(got, want float64) float64 { return 100 * math.Abs(got/want-1) }
