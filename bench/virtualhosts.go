package main

import (
	"context"
	"encoding/binary"
	"runtime"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	virtualHosts = 1_000_000
	idleWakeUps  = "wake-ups afterwards"

	// hostOffset is where a packet's payload names its host.
	hostOffset = hostPacketBytes - 4
)

// virtualLink drives a scheduler on a clock that jumps from one event to the next.
type virtualLink struct {
	scheduler  *sched.Scheduler
	pool       packet.Pool
	now        time.Duration
	departures hostDepartures
}

func measureVirtualHosts(ctx context.Context, _ setup) (figures, error) {
	v := &virtualLink{departures: make(hostDepartures, virtualHosts)}
	addresses, template := hostAddresses(virtualHosts), packettest.Spec{Length: hostPacketBytes}.Bytes()
	heapBefore := liveHeapBytes()
	v.scheduler = sched.New(sched.Config{Rate: shaper.BitsPerSecond(10e9), Classes: []sched.Class{{
		Name: "hosts", Rate: shaper.BitsPerSecond(10e9), Bucket: shaper.Size{Bytes: 1e9},
		PerHost: &shaper.PerHost{
			Remote: true, Prefix4: 32, Prefix6: 128,
			Rate: shaper.BitsPerSecond(float64(hostRate)), Bucket: shaper.Size{Bytes: 2000},
		},
	}}}, &v.pool)

	const spacing = hostGap * 6 / 10 / virtualHosts
	var hostsHeap float64
	for round := 0; round < hostRounds && ctx.Err() == nil; round++ {
		for host, address := range addresses {
			binary.BigEndian.PutUint32(template[hostOffset:], uint32(host))
			p := v.pool.Copy(nil, template)
			p.Parse(new(packet.Headers))
			v.scheduler.Enqueue(v.now, 0, &packet.Flow{Remote: address.As16()}, p)
			v.advance(v.now + spacing)
		}
		if round == 0 { // every host is known, and none has a packet waiting
			hostsHeap = liveHeapBytes() - heapBefore
		}
	}
	v.advance(v.now + hostRounds*hostGap)
	measured := v.departures.figures()
	measured[hostBytes], measured[idleWakeUps] = hostsHeap/virtualHosts, float64(v.advance(v.now+time.Minute))
	return measured, ctx.Err()
}

// advance takes each departure up to a time, and returns how often the scheduler asked to be woken.
func (v *virtualLink) advance(until time.Duration) (wakeUps int) {
	for {
		switch p, wakeAt := v.scheduler.Dequeue(v.now); {
		case p != nil:
			v.departures[binary.BigEndian.Uint32(p.IP()[hostOffset:])].add(v.now)
			v.pool.Release(p)
		case wakeAt > until:
			v.now = until
			return wakeUps
		default:
			v.now = max(v.now, wakeAt)
			wakeUps++
		}
	}
}

func liveHeapBytes() float64 {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}
