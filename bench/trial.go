package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
)

// scenarios holds the trials under the names that --scenarios takes.
var scenarios = map[string][]trial{}

// trial is one case of a scenario: the same traffic through each contender.
type trial struct {
	scenario, name string
	modem          lab.Modem
	// prepare is run on the lab before any contender starts. It may be left out.
	prepare    func(*lab.Lab) error
	shaping    shaping
	contenders []contender
	// against lists the peers by whose lowest figure weir's is divided, run by run.
	against []contender
	// server is the far end of the traffic; its IPv4 address by default.
	server  netip.Addr
	metrics []metric
	measure measurement
	// sideBySide runs the contenders at once, each in its own lab. It is for long trials with little traffic.
	sideBySide bool
}

type measurement = func(context.Context, setup) (figures, error)

// metric is a figure to report, with its unit in its name. The target may be left out.
type metric struct {
	name   string
	target target
}

// figures is the outcome of one run of one contender, by metric name.
type figures map[string]float64

// setup is what a measurement works with.
type setup struct {
	instance
	lab           *lab.Lab
	server        netip.Addr
	startUp       time.Duration // until the contender was ready
	shaping       shaping
	duration      time.Duration
	videoDuration time.Duration
}

// run measures the contenders in turn, starting each run with another, so that a change in the
// machine's load falls on all alike.
func (t trial) run(ctx context.Context, o options) (rows []row, err error) {
	labs := make([]*lab.Lab, 1)
	if t.sideBySide {
		labs = make([]*lab.Lab, len(t.contenders))
	}
	for i := range labs {
		if labs[i], err = lab.Up(t.modem); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, labs[i].Down()) }()
		if t.prepare != nil {
			if err := t.prepare(labs[i]); err != nil {
				return nil, err
			}
		}
	}
	samples := map[string]map[string][]float64{}
	if at := slices.IndexFunc(t.metrics, func(m metric) bool { return m.name == cpuPercent }); at >= 0 {
		t.metrics = slices.Insert(slices.Clone(t.metrics), at+1, metric{name: machinePercent})
	}
	for _, metric := range t.metrics {
		samples[metric.name] = map[string][]float64{}
	}
	for run := range o.Runs {
		all, err := t.runEach(ctx, labs, run, o)
		if err != nil {
			return nil, err
		}
		for i, measured := range all {
			if err := measured.addTo(samples, t.contenders[i]); err != nil {
				return nil, err
			}
		}
	}
	for _, metric := range t.metrics {
		rows = append(rows, newRow(t, metric, samples[metric.name]))
	}
	return rows, nil
}

// addTo appends a contender's figures to those of the metrics that are sampled.
func (f figures) addTo(samples map[string]map[string][]float64, c contender) error {
	for name, value := range f {
		if samples[name] == nil {
			continue
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("%s: too few packets arrived to work out %q", c.name, name)
		}
		samples[name][c.name] = append(samples[name][c.name], value)
	}
	return nil
}

// runEach returns the figures of one run, in the order of the contenders. As many run at once as
// there are labs.
func (t trial) runEach(ctx context.Context, labs []*lab.Lab, first int, o options) ([]figures, error) {
	all := make([]figures, len(t.contenders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(len(labs))
	for turn := range t.contenders {
		i := (first + turn) % len(t.contenders)
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if all[i], err = t.runOnce(ctx, labs[i%len(labs)], t.contenders[i], o); err != nil {
				return fmt.Errorf("%s: %w", t.contenders[i].name, err)
			}
			return nil
		})
	}
	return all, group.Wait()
}

func (t trial) runOnce(ctx context.Context, l *lab.Lab, c contender, o options) (figures, error) {
	started := time.Now()
	running, err := c.start(l, t.shaping)
	if err != nil {
		return nil, err
	}
	measured, err := t.measure(ctx, setup{
		instance: running, lab: l, shaping: t.shaping, duration: o.Duration, videoDuration: o.VideoDuration,
		server: cmp.Or(t.server, lab.Server4), startUp: time.Since(started),
	})
	return measured, errors.Join(err, running.stop())
}

func milliseconds(d time.Duration) float64 { return microseconds(d) / 1000 }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
