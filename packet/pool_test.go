package packet_test

import (
	"runtime"
	"testing"

	"github.com/weir-shaper/weir/packet"
)

func TestBufferIsCloseToThePacketsSize(t *testing.T) {
	var pool packet.Pool
	for n := packet.Headroom + 40; n <= len(pool.Landing()); n++ {
		pool.Landing()
		p := pool.Landed(n, 0)
		if size := cap(p.Frame()); len(p.Frame()) != n || size > n*3/2 {
			t.Fatalf("a frame of %d bytes is %d long, in a buffer of %d", n, len(p.Frame()), size)
		}
		pool.Release(p)
	}
}

func TestPoolGivesUpBuffersOfSizesNoLongerInUse(t *testing.T) {
	const bucket = 8 << 20
	var pool packet.Pool
	var queue packet.Queue
	ip := make([]byte, 60000)
	for size := 500; size < len(ip); size += size / 4 {
		for range bucket / size {
			queue.Push(pool.Copy(nil, ip[:size]))
		}
		for !queue.Empty() {
			pool.Release(queue.Pop())
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > 3*bucket {
		t.Errorf("%d bytes are kept for a bucket of %d", memory.HeapAlloc, bucket)
	}
	runtime.KeepAlive(&pool)
}

func TestABacklogThatComesAndGoesIsAllocatedOnce(t *testing.T) {
	var pool packet.Pool
	ip := make([]byte, 30_000)
	rareSize := 100
	swell := func() {
		var waiting packet.Queue
		for range 300 {
			waiting.Push(pool.Copy(nil, ip))
		}
		for !waiting.Empty() {
			pool.Release(waiting.Pop())
		}
		rareSize *= 2
		pool.Release(pool.Copy(nil, ip[:rareSize]))
	}
	// Only the rare size is new each time: 20 buffers at most.
	if allocations := testing.AllocsPerRun(3, swell); allocations > 2*20 {
		t.Errorf("%v allocations for each backlog", allocations)
	}
}
