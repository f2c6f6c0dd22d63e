package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	mebibyte = 1 << 20

	peakMemory  = "peak memory, MiB"
	allocations = "allocations per 1000 packets"
)

// How much memory the daemon holds, and whether packets make it allocate.
func init() {
	scenarios["memory"] = []trial{
		underLoad("UDP at 100 Mbit/s", roomy(100*traffic.Mbit), func(ctx context.Context, s setup) error {
			_, err := s.stream(s.overload(mixedSizes...)).Run(ctx)
			return err
		}),
		underLoad("TCP at 1 Gbit/s", shaping{traffic.Gbit, 2 * mebibyte}, func(ctx context.Context, s setup) error {
			_, err := s.bulk().Run(ctx, s.duration)
			return err
		}),
		memoryTrial("8 MiB full of 64 B packets", shaping{traffic.Mbit, 8 * mebibyte}, measureFullBucket),
	}
}

func memoryTrial(name string, s shaping, measure func(context.Context, setup) (figures, error)) trial {
	return trial{
		name: name, shaping: s, contenders: weirs, measure: measure,
		metrics: []metric{{peakMemory, under(40 + float64(s.bucketBytes)/mebibyte)}},
	}
}

// underLoad also counts allocations. Reading the count makes some itself, a few more or fewer
// each time, so "none for a packet" is taken to be fewer than one in a thousand.
func underLoad(name string, s shaping, load func(context.Context, setup) error) trial {
	t := memoryTrial(name, s, func(ctx context.Context, s setup) (figures, error) {
		return measureAllocations(s, func() error { return load(ctx, s) })
	})
	t.metrics = append(t.metrics, metric{allocations, under(1)})
	return t
}

func measureAllocations(s setup, load func() error) (figures, error) {
	// The first load grows the pools. The step without one shows what asking for the status costs.
	var after [3]lab.Status
	for i, step := range []func() error{load, func() error { return nil }, load} {
		err := step()
		if err == nil {
			after[i], err = s.daemon.Status()
		}
		if err != nil {
			return nil, err
		}
	}
	allocatedIn := func(step int) float64 {
		return float64(after[step].Process.HeapAllocations - after[step-1].Process.HeapAllocations)
	}
	if after[0].Process.HeapAllocations == 0 {
		return nil, errors.New("the status has no process.heap_allocations")
	}
	packets := s.onlyClass(after[2]).ReceivedPackets - s.onlyClass(after[1]).ReceivedPackets
	measured, err := measurePeak(s)
	measured[allocations] = 1000 * max(0, allocatedIn(2)-allocatedIn(1)) / float64(packets)
	return measured, err
}

func measureFullBucket(ctx context.Context, s setup) (figures, error) {
	const offered = 40 * traffic.Mbit
	schedule := traffic.Constant(offered, offered.Time(s.shaping.bucketBytes*5/4), 64)
	if _, err := s.stream(schedule).Run(ctx); err != nil {
		return nil, err
	}
	status, err := s.daemon.Status()
	if err != nil {
		return nil, err
	}
	if class := s.onlyClass(status); class.Drops["overflow"] == 0 {
		return nil, fmt.Errorf("the bucket never filled: it holds %d of %d bytes", class.QueuedBytes, s.shaping.bucketBytes)
	}
	return measurePeak(s)
}

func (s setup) onlyClass(status lab.Status) lab.Class {
	if s.download {
		return status.Download.Classes[0]
	}
	return status.Upload.Classes[0]
}

func measurePeak(s setup) (figures, error) {
	usage, err := s.process.Usage()
	return figures{peakMemory: float64(usage.PeakResidentBytes) / mebibyte}, err
}
