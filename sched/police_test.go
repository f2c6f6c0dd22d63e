package sched

import (
	"encoding/binary"
	"runtime"
	"testing"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/shaper"
)

// everyPolice returns a limit of each algorithm that admits a second of the rate at once.
func everyPolice(rate shaper.Rate, per Per) (all []*Police) {
	for algorithm := range SlidingCounter + 1 {
		all = append(all, &Police{algorithm, rate, rate.Over(time.Second), time.Second, 10, per})
	}
	return all
}

func numberedFlow(n int) (flow packet.Flow) {
	binary.BigEndian.PutUint32(flow.Remote[:], uint32(n))
	return flow
}

func TestPolicerIsSharedByPacketsWithTheSameKey(t *testing.T) {
	p := packettest.Spec{}.Parsed(new(packet.Pool))
	flows := []packet.Flow{{}, {}, {LocalPort: 1}, {Local: packet.Address{1}}, {Remote: packet.Address{1}}}
	for per, want := range map[Per][5]int{
		PerClass: {1, 0, 0, 0, 0}, PerLocal: {1, 0, 0, 1, 0}, PerRemote: {1, 0, 0, 0, 1}, PerFlow: {1, 0, 1, 1, 1},
	} {
		for _, config := range everyPolice(shaper.PacketsPerSecond(1), per) {
			police := newPolice(config)
			for _, now := range []time.Duration{0, time.Minute} {
				var got [5]int
				for i := range flows {
					got[i] = police.admit(now, &flows[i], p)
				}
				if got != want {
					t.Errorf("%+v at %v: passed %v, want %v", config, now, got, want)
				}
			}
		}
	}
}

func TestKeyIsRememberedUntilItsPolicerIsFresh(t *testing.T) {
	p := packettest.Spec{}.Parsed(new(packet.Pool))
	for _, config := range everyPolice(shaper.PacketsPerSecond(1), PerFlow) {
		police, flow, freshAt := newPolice(config).(*keyedPolice), new(packet.Flow), time.Second
		if config.Algorithm == SlidingCounter {
			freshAt += time.Second / 10
		}
		police.admit(0, flow, p)
		if police.keys.Find(freshAt-1, flow) == nil || police.keys.Find(freshAt, flow) != nil {
			t.Errorf("%+v: the key is not forgotten at exactly %v", config, freshAt)
		}
	}
}

func TestSuperPacketIsPolicedSegmentBySegment(t *testing.T) {
	// Six segments of 1000 bytes and one of 128.
	p := packettest.Spec{Payload: make([]byte, 6*972+100), SegmentSize: 972}.Parsed(new(packet.Pool))
	for rate, want := range map[shaper.Rate][3]int{
		shaper.PacketsPerSecond(10):          {7, 3, 0},
		shaper.BitsPerSecond(8 * 6127):       {6, 0, 0},
		shaper.BitsPerSecond(8 * (6128 * 2)): {7, 7, 0},
	} {
		for _, config := range everyPolice(rate, PerClass) {
			police := newPolice(config)
			if got := [3]int{police.admit(0, nil, p), police.admit(0, nil, p), police.admit(0, nil, p)}; got != want {
				t.Errorf("%+v: passed %v segments, want %v", config, got, want)
			}
		}
	}
}

func TestFloodOfNewKeysRecyclesPolicers(t *testing.T) {
	p := packettest.Spec{}.Parsed(new(packet.Pool))
	for _, config := range everyPolice(shaper.PacketsPerSecond(1), PerRemote) {
		police, flow, n := newPolice(config), new(packet.Flow), 0
		// The first run, which is not counted, takes the memory.
		allocations := testing.AllocsPerRun(1, func() {
			for range 50_000 {
				n++
				*flow = numberedFlow(n)
				now := time.Duration(n) * time.Millisecond
				if police.admit(now, flow, p) != 1 || police.admit(now, flow, p) != 0 {
					t.Fatalf("%+v: key %d did not get a fresh policer", config, n)
				}
			}
		})
		// The table's sweep may find a few more keys at once than before.
		if allocations > 50 {
			t.Errorf("%+v: %v allocations for 50,000 new keys", config, allocations)
		}
	}
}

func TestFullTableStaysInItsMemoryAndNewcomersShareAPolicer(t *testing.T) {
	p := packettest.Spec{}.Parsed(new(packet.Pool))
	heap := func() shaper.Bytes {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return shaper.Bytes(stats.HeapAlloc)
	}
	// The sliding ones are the largest.
	for _, config := range everyPolice(shaper.PacketsPerSecond(1), PerRemote)[SlidingLog:] {
		before, police, flow, passed := heap(), newPolice(config), new(packet.Flow), 0
		for n := range config.MaxKeys() + 1000 {
			*flow = numberedFlow(n)
			passed += police.admit(0, flow, p)
		}
		if used := heap() - before; used > MaxPoliceMemory {
			t.Errorf("%+v: a full table takes %d bytes", config, used)
		}
		*flow = numberedFlow(0)
		if passed += police.admit(0, flow, p); passed != config.MaxKeys()+1 {
			t.Errorf("%+v: %d passed, want one for each of %d keys and one for all newcomers", config, passed, config.MaxKeys())
		}
	}
}
