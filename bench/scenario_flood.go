package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	smallBytes = 64

	packetRate, offeredRate = "million packets/s", "offered, million packets/s"
	overloadFactor          = "offered ÷ carried"
)

// What gets through of a flood of small packets, and how calls fare beside several.
func init() {
	scenarios["small"] = unlimited([]metric{
		{packetRate, both(times(2, plainLoop), times(1.3, htb))}, {name: offeredRate}, {name: cpuPercent},
	}, measureFlood)
	scenarios["small"] = append(scenarios["small"], trial{
		name: "IPv4, 64 and 65 B in turn", shaping: outOfTheWay, contenders: []contender{builtin, fullSizeHTB, plainLoop}, against: []contender{htb},
		metrics: []metric{{name: packetRate}, {name: offeredRate}, {name: cpuPercent}},
		measure: func(ctx context.Context, s setup) (figures, error) { return s.flood(ctx, 1, true) },
	})

	class := func(name, keys string) contender {
		return withClasses("weir, "+name, attachToWAN, false, "[[class]]\nname = 'all'\nrate = '100%'\n"+keys)
	}
	queues := []contender{class("per host", "per_host = { key = 'local', rate = '50gbit', bucket = '16MB' }")}
	for _, queue := range []string{"fifo", "fair", "calls"} {
		queues = append(queues, class(queue, fmt.Sprintf("queue = %q", queue)))
	}
	for _, p := range policers {
		queues = append(queues, class(p.name, fmt.Sprintf("police = { algorithm = %q, rate = '50gbit', per = 'flow', %s }", p.name, p.keys)))
	}
	scenarios["queues"] = []trial{{
		name: "64 B flood", shaping: outOfTheWay, contenders: append(queues, fullSizeHTB), against: []contender{htb},
		metrics: []metric{{name: packetRate}, {name: cpuPercent}}, measure: measureFlood,
	}}

	// The flood's senders share the cores with weir, so the factor shows whether the load was reached.
	metrics := []metric{{overloadFactor, atLeast(2)}, {voiceLost, atMost(0)}, {voiceWorst, under(5)}, {name: cpuPercent}}
	scenarios["overload"] = []trial{
		{name: "recognised call", contenders: []contender{builtin, builtinDownload, fullSizeHTB}, measure: callInFlood(traffic.G711, 0)},
		{name: "marked call", contenders: []contender{builtin, fullSizeHTB}, measure: callInFlood(nil, dscpEF)},
	}
	for i := range scenarios["overload"] {
		t := &scenarios["overload"][i]
		t.shaping, t.against, t.metrics = outOfTheWay, []contender{htb}, metrics
	}
}

func measureFlood(ctx context.Context, s setup) (figures, error) { return s.flood(ctx, 1, false) }

func (s setup) flood(ctx context.Context, sockets int, ragged bool) (figures, error) {
	var sent, arrived atomic.Int64
	var seconds float64
	measured, err := s.watchCPU(ctx, func() error {
		start := time.Now()
		ctx, cancel := context.WithTimeout(ctx, warmUp+s.duration)
		defer cancel()
		var group errgroup.Group
		for range sockets {
			group.Go(func() error {
				out, in, err := traffic.Flood{Client: s.lab.Client, Server: s.lab.Server, Address: s.server, Size: smallBytes, Fetch: s.download, Ragged: ragged}.Run(ctx)
				sent.Add(out)
				arrived.Add(in)
				return err
			})
		}
		err := group.Wait()
		seconds = time.Since(start).Seconds()
		return err
	})
	measured[packetRate], measured[offeredRate] = float64(arrived.Load())/seconds/1e6, float64(sent.Load())/seconds/1e6
	measured[overloadFactor] = measured[offeredRate] / measured[packetRate]
	return measured, err
}

// callInFlood gives a call time to be recognised, and then floods from two sockets for each core.
func callInFlood(format *traffic.RTP, dscp uint8) measurement {
	const opening = 400 * time.Millisecond
	return func(ctx context.Context, s setup) (measured figures, err error) {
		sockets := 2 * runtime.NumCPU()
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * sockets)) // the call must not wait for Go's scheduler
		call := s.stream(traffic.Voice(opening + warmUp + s.duration)).Dressed(format)
		call.DSCP, call.Abandon = dscp, false
		var group errgroup.Group
		group.Go(func() (err error) {
			if err = pause(ctx, opening); err == nil {
				measured, err = s.flood(ctx, sockets, true)
			}
			return err
		})
		trace, err := call.Run(ctx)
		if err := errors.Join(err, group.Wait()); err != nil {
			return nil, err
		}
		measured.addCall([]traffic.Trace{trace.Since(opening, call.Schedule)}, nil)
		return measured, nil
	}
}
