package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab/fleet"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	clusterSettling = "settled after, s"
	clusterUse      = "use when settled, %"
	clusterPeak     = "busiest second, % of limit"
)

// Three gateways under one limit, through changes in demand and faults of Redis.
func init() {
	add := func(name, class string, settling, peak target, measure func(context.Context, *fleet.Fleet) (figures, error)) {
		metrics := []metric{{clusterUse, atLeast(95)}, {clusterPeak, peak}, {clusterSettling, settling}}
		work := func(ctx context.Context, s setup) (figures, error) {
			f, err := fleet.Start(s.lab, class)
			if err != nil {
				return nil, err
			}
			time.Sleep(time.Second) // a new server raises no share at first
			measured, err := measure(ctx, f)
			return measured, errors.Join(err, f.Stop())
		}
		scenarios["cluster"] = append(scenarios["cluster"], trial{name: name, contenders: []contender{inProcess(weir.name, work)}, metrics: metrics, measure: ownWork})
	}
	add("demand changes, UDP", "", atMost(1), atMost(102), measureDemandChanges)
	add("demand changes, TCP", "queue = 'fair'", atMost(1), nil, measureTCPJoining)
	fault := func(name string, peak float64, events ...fleet.Event) {
		add(name, "", nil, atMost(peak), func(ctx context.Context, f *fleet.Fleet) (figures, error) { return measureFault(ctx, f, events) })
	}
	fault("Redis slow", 102, slowRedis()...)
	fault("Redis down", 102, fleet.Event{At: time.Second, Do: (*fleet.Fleet).KillRedis}, fleet.Event{At: 3 * time.Second, Do: (*fleet.Fleet).StartRedis})
	fault("Redis restarted empty", 102, fleet.Event{At: 2 * time.Second, Do: (*fleet.Fleet).RestartRedis})
	fault("one cut off", 102+100.0/fleet.Size, fleet.Event{At: time.Second, Do: (*fleet.Fleet).CutOffFirst}, fleet.Event{At: 3 * time.Second, Do: (*fleet.Fleet).Reconnect})
}

// slowRedis stalls the server for less than a lease, for one, and for more than two.
func slowRedis() (events []fleet.Event) {
	at := time.Second / 2
	for _, stall := range []time.Duration{time.Second / 5, 11 * time.Second / 20, 6 * time.Second / 5} {
		events = append(events, fleet.Event{At: at, Do: (*fleet.Fleet).FreezeRedis}, fleet.Event{At: at + stall, Do: (*fleet.Fleet).ThawRedis})
		at += stall + time.Second/4
	}
	return events
}

// measureDemandChanges reports the worst of five phases.
func measureDemandChanges(ctx context.Context, f *fleet.Fleet) (figures, error) {
	const length, whisper = 2 * time.Second, 0.002
	phases := []struct{ offered, fair [fleet.Size]float64 }{
		{[...]float64{1.2, whisper, whisper}, [...]float64{1, 0, 0}},
		{[...]float64{1.2, 1.2, whisper}, [...]float64{0.5, 0.5, 0}},
		{[...]float64{1.2, 1.2, 0.2}, [...]float64{0.4, 0.4, 0.2}},
		{[...]float64{0.1, 1.2, 0.2}, [...]float64{0.1, 0.7, 0.2}},
		{[...]float64{1.2, whisper, 1.2}, [...]float64{0.5, 0, 0.5}},
	}
	var offers [fleet.Size]traffic.Schedule
	for n, phase := range phases {
		for i, part := range phase.offered {
			offers[i] = slices.Concat(offers[i], fleet.Offer(part, time.Duration(n)*length, time.Duration(n+1)*length))
		}
	}
	record, err := f.Run(ctx, offers)
	if err != nil {
		return nil, err
	}
	measured := figures{clusterPeak: 100 * record.Peak(), clusterUse: math.Inf(1)}
	for n, phase := range phases {
		from, to := time.Duration(n)*length, time.Duration(n+1)*length
		measured[clusterSettling] = max(measured[clusterSettling], record.Settling(from, to, phase.fair).Seconds())
		measured[clusterUse] = min(measured[clusterUse], 100*record.Sum(from+time.Second, to))
	}
	return measured, nil
}

// measureFault has the first gateway far above the fallback share, and the second turn greedy
// during the fault. Use is that of the last second.
func measureFault(ctx context.Context, f *fleet.Fleet, events []fleet.Event) (figures, error) {
	const turn, end = 7 * time.Second / 5, 6 * time.Second
	record, err := f.Run(ctx, [...]traffic.Schedule{
		fleet.Offer(1.2, 0, end), fleet.Offer(1.2, turn, end), slices.Concat(fleet.Offer(0.1, 0, turn), fleet.Offer(1.2, turn, end)),
	}, events...)
	return figures{clusterPeak: 100 * record.Peak(), clusterUse: 100 * record.Sum(end-time.Second, end)}, err
}

// measureTCPJoining starts flows on one gateway after another, and reports the worst step.
func measureTCPJoining(ctx context.Context, f *fleet.Fleet) (measured figures, err error) {
	const window, windows, tolerance = time.Second / 5, 10, 0.05
	const ipPerPayload = 1500.0 / 1448
	measured = figures{clusterUse: math.Inf(1)}
	for n, g := range f.Gateways {
		bulk := traffic.Bulk{From: g.From, To: g.To, Destination: g.Destination}
		started := time.Now()
		crowd, startErr := traffic.StartCrowd(ctx, bulk)
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, crowd.Stop()) }()
		// The newcomer has its share only once the others have given it up.
		fair, late := 1/float64(n+1), 0.0
		for i := range windows {
			opened := time.Since(started)
			// Goodput comes in lumps after a loss, so settling is judged on the wire.
			var onWire float64
			rates, err := crowd.Goodput(func() (err error) {
				onWire, err = g.OnWire(window)
				return errors.Join(err, ctx.Err())
			})
			if err != nil {
				return nil, err
			}
			part := float64(rates[0]/fleet.Limit) * ipPerPayload
			if math.Abs(onWire-fair) > tolerance {
				measured[clusterSettling] = max(measured[clusterSettling], (opened + window).Seconds())
			}
			if i >= windows/2 {
				late += part / (windows / 2)
			}
		}
		measured[clusterUse] = min(measured[clusterUse], 100*late/fair)
	}
	return measured, nil
}
