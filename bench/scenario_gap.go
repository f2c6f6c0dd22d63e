package main

import (
	"context"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	gapMedian = "gap error p50, µs"
	gap90     = "gap error p90, µs"
	gap99     = "gap error p99, µs"

	// samePacingMicros is how far above routing's median an attached weir still paces the same.
	samePacingMicros = 0.5
)

const (
	pacedRate, pacedBytes, pacedPort = 10 * traffic.Mbit, 1200, 9001

	// pacedClass is a constant-rate class beside the built-in ones.
	pacedClass = countIPBytes + `[[class]]
name = "paced"
rate = "10mbit"
bucket = "200ms"
priority = 0
match = [{ proto = "udp", remote_port = 9001 }]
`
	// The kernel gives each class a limit of its own, so that neither waits for the other.
	pacedFilter  = "\ntc filter add dev wan parent 1: protocol ip u32 match ip protocol 17 0xff flowid 1:1"
	tbfBesideTCP = addRoot + `htb default 2 # which only sorts: not every kernel has prio
		for class in 1 2; do
			tc class add dev wan parent 1: classid 1:$class htb prio $class rate 100gbit burst 16mb cburst 16mb quantum 65536
		done
		tc qdisc add dev wan parent 1:1 tbf rate 10mbit burst 12500 limit 250000
		tc qdisc add dev wan parent 1:2 tbf rate $((%[1]d - 10000000))bit burst %[2]d limit %[3]d` + pacedFilter
	htbBesideTCP = addRoot + `htb default 2
		tc class add dev wan parent 1: classid 1:1 htb prio 0 rate 10mbit burst 12500 cburst 12500 quantum 65536
		tc class add dev wan parent 1: classid 1:2 htb prio 1 rate $((%[1]d - 10000000))bit burst %[2]d cburst %[2]d quantum 65536
		tc qdisc add dev wan parent 1:1 bfifo limit 250000
		tc qdisc add dev wan parent 1:2 bfifo limit %[3]d` + pacedFilter
)

// How evenly the packets of an overloaded class leave.
func init() {
	quiet := func(rate traffic.Rate, size int) trial {
		return trial{
			name: fmt.Sprintf("%v, %d B", rate, size), shaping: roomy(rate), contenders: weirAndKernel, against: kernelShapers,
			metrics: []metric{
				{gapMedian, both(againstKernel(0.25), addsUnder(samePacingMicros, weirRoutes))},
				{gap90, againstKernel(0.5)}, {gap99, againstKernel(1)}, {cpuPercent, atMost(25)},
			},
			measure: gapsOf(rate, size),
		}
	}
	everyWayIn := quiet(pacedRate, pacedBytes)
	everyWayIn.contenders = shapers

	loaded := []metric{{gapMedian, againstKernel(1)}, {gap90, againstKernel(1)}, {name: gap99}, {name: cpuPercent}}
	busy := quiet(pacedRate, pacedBytes)
	busy.name, busy.metrics = "10 Mbit/s, all cores busy", loaded
	busy.measure = beside(busy.measure, slices.Repeat([]func(context.Context, setup) error{spin}, runtime.NumCPU())...)

	scenarios["gap"] = []trial{
		quiet(64*traffic.Kbit, 64), quiet(traffic.Mbit, 200), everyWayIn, quiet(30*traffic.Mbit, 1250), busy, {
			name: "10 of 100 Mbit/s, beside TCP", shaping: roomy(100 * traffic.Mbit), against: kernelShapers, metrics: loaded,
			contenders: []contender{
				withClasses(weir.name, attachToWAN, false, pacedClass), inKernel(tbf.name, tbfBesideTCP), inKernel(htb.name, htbBesideTCP),
			},
			measure: beside(gapsOf(pacedRate, pacedBytes), func(ctx context.Context, s setup) error {
				_, err := s.bulk().Run(ctx, time.Hour)
				return err
			}),
		},
	}
}

func spin(ctx context.Context, s setup) error {
	_, _, err := runProgram(ctx, s.lab.Server, "sh", "-c", "while :; do :; done")
	return err
}

func gapsOf(rate traffic.Rate, size int) measurement {
	return func(ctx context.Context, s setup) (figures, error) {
		s.shaping = roomy(rate)
		stream := s.stream(s.overload(size))
		stream.Destination = netip.AddrPortFrom(stream.Destination.Addr(), pacedPort)
		arrivals, measured, err := s.play(ctx, stream)
		if err != nil {
			return nil, err
		}
		gapErrors := arrivals.GapErrors(rate)
		for name, percentile := range map[string]float64{gapMedian: 50, gap90: 90, gap99: 99} {
			measured[name] = microseconds(gapErrors.Percentile(percentile))
		}
		return measured, nil
	}
}
