package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	// warmUp is left out of each figure: in it, buckets fill and saved credit is spent.
	warmUp = 200 * time.Millisecond
	// coolDown keeps traffic running past the measured time.
	coolDown = 100 * time.Millisecond

	cpuPercent     = "CPU, % of a core"
	machinePercent = "whole machine, % of a core"
)

// overload offers a quarter more than the rate. It sends in batches, so that on a machine with
// few cores the sender is asleep for nearly all departures. The first batch is large enough to
// spend a kernel shaper's credit and leave a backlog.
func (s setup) overload(sizes ...int) traffic.Schedule {
	const (
		longestPeriod = 50 * time.Millisecond
		batchBytes    = 200_000 // few enough packets for any TUN device's ring
	)
	offered := 1.25 * s.shaping.rate
	period := min(longestPeriod, offered.Time(batchBytes))
	headStart := offered.Time(s.shaping.creditBytes()+fullPacketBytes) + 2*period
	schedule := traffic.Constant(offered, headStart+s.trafficTime(), sizes...)
	for i := range schedule {
		schedule[i].At = max(0, schedule[i].At-headStart)
	}
	return schedule.Batched(period)
}

func (s setup) trafficTime() time.Duration { return warmUp + s.duration + coolDown }

// stream and bulk go in the direction that is measured.
func (s setup) stream(schedule traffic.Schedule) traffic.Stream {
	stream := traffic.Upload(s.lab, s.server, 0, schedule)
	if s.download {
		stream.From, stream.To, stream.Destination = stream.To, stream.From, netip.AddrPortFrom(s.client(), 0)
	}
	stream.Abandon = true
	return stream
}

func (s setup) client() netip.Addr {
	if s.server.Is6() {
		return lab.Client6
	}
	return lab.Client4
}

func (s setup) bulk() traffic.Bulk {
	return traffic.Bulk{From: s.lab.Client, To: s.lab.Server, Destination: netip.AddrPortFrom(s.server, 0), Fetch: s.download}
}

// play sends a stream, and returns what arrived in the measured time and the figure for CPU.
func (s setup) play(ctx context.Context, stream traffic.Stream) (traffic.Arrivals, figures, error) {
	var trace traffic.Trace
	measured, err := s.watchCPU(ctx, func() (err error) {
		trace, err = stream.Run(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	arrivals, err := s.measuredPart(trace)
	return arrivals, measured, err
}

func (s setup) measuredPart(trace traffic.Trace) (traffic.Arrivals, error) {
	arrivals := trace.Arrivals.Between(warmUp, warmUp+s.duration)
	if len(arrivals) == 0 || arrivals[len(arrivals)-1].Arrived.Sub(arrivals[0].Arrived) < s.duration/2 {
		return nil, fmt.Errorf("traffic stopped: %d of %d packets arrived", len(trace.Arrivals), trace.Sent)
	}
	return arrivals, nil
}

// watchCPU runs load, and returns the CPU that the contender's process and the whole machine take
// in the measured time. The kernel's shapers have only the latter: their work is charged to
// whatever they interrupt.
func (s setup) watchCPU(ctx context.Context, load func() error) (figures, error) {
	var group errgroup.Group
	group.Go(load)
	before, firstErr := s.cpuAfter(ctx, warmUp)
	after, err := s.cpuAfter(ctx, s.duration)
	elapsed := after.at.Sub(before.at).Seconds()
	measured := figures{machinePercent: 100 * max(0, float64(after.cores)-(after.unusedSeconds-before.unusedSeconds)/elapsed)}
	if s.process != nil {
		measured[cpuPercent] = 100 * (after.process - before.process).Seconds() / elapsed
	}
	return measured, errors.Join(cmp.Or(firstErr, err), group.Wait())
}

// cpuReading counts the machine's idle time. A kernel that samples it at each tick can be far
// off for one run, where packets keep step with the tick.
type cpuReading struct {
	at            time.Time
	process       time.Duration
	cores         int
	unusedSeconds float64
}

func (s setup) cpuAfter(ctx context.Context, wait time.Duration) (cpuReading, error) {
	proc, err := procfs.NewDefaultFS()
	if err := cmp.Or(err, pause(ctx, wait)); err != nil {
		return cpuReading{}, err
	}
	stat, err := proc.Stat()
	reading := cpuReading{at: time.Now(), cores: len(stat.CPU), unusedSeconds: stat.CPUTotal.Idle + stat.CPUTotal.Iowait + stat.CPUTotal.Steal}
	if err != nil || s.process == nil {
		return reading, err
	}
	usage, err := s.process.Usage()
	reading.process = usage.CPU
	return reading, err
}

// beside measures while other work goes on, each piece of it until its context ends.
func beside(measure measurement, work ...func(context.Context, setup) error) measurement {
	return func(ctx context.Context, s setup) (figures, error) {
		working, stop := context.WithCancel(ctx)
		var group errgroup.Group
		for _, piece := range work {
			group.Go(func() error {
				err := piece(working, s)
				if working.Err() != nil {
					err = nil // it was cut off
				}
				return err
			})
		}
		measured, err := measure(ctx, s)
		stop()
		return measured, errors.Join(err, group.Wait())
	}
}

func pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
