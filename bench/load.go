package main

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	// warmUp is left out of each figure: in it, buckets fill and saved credit is spent.
	warmUp = 200 * time.Millisecond
	// coolDown keeps traffic running past the measured time.
	coolDown = 100 * time.Millisecond

	cpuPercent = "CPU, % of a core"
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
	stream := traffic.Upload(s.lab, lab.Server4, 0, schedule)
	if s.download {
		stream.From, stream.To, stream.Destination = stream.To, stream.From, netip.AddrPortFrom(lab.Client4, 0)
	}
	stream.Abandon = true
	return stream
}

func (s setup) bulk() traffic.Bulk {
	return traffic.Bulk{From: s.lab.Client, To: s.lab.Server, Destination: netip.AddrPortFrom(lab.Server4, 0), Fetch: s.download}
}

// play sends a schedule, and returns what arrived in the measured time and the figure for CPU.
func (s setup) play(ctx context.Context, schedule traffic.Schedule) (traffic.Arrivals, figures, error) {
	var trace traffic.Trace
	measured, err := s.watchCPU(ctx, func() (err error) {
		trace, err = s.stream(schedule).Run(ctx)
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

// watchCPU runs load, and returns the CPU that the contender's process takes in the measured time.
// The kernel's shapers have no such figure: their work is charged to whatever they interrupt.
func (s setup) watchCPU(ctx context.Context, load func() error) (figures, error) {
	measured := figures{}
	var group errgroup.Group
	group.Go(load)
	if s.process != nil {
		group.Go(func() error {
			before, err := s.usageAfter(ctx, warmUp)
			if err != nil {
				return err
			}
			start := time.Now()
			after, err := s.usageAfter(ctx, s.duration)
			measured[cpuPercent] = 100 * float64(after.CPU-before.CPU) / float64(time.Since(start))
			return err
		})
	}
	return measured, group.Wait()
}

func (s setup) usageAfter(ctx context.Context, wait time.Duration) (lab.Usage, error) {
	if err := pause(ctx, wait); err != nil {
		return lab.Usage{}, err
	}
	return s.process.Usage()
}

func pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
