package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbageBytes is how much garbage may pile up. Go's own allowance, as much
	// as is live, would let a flood that fills the tables double the memory.
	garbageBytes = 4 << 20
	// A live heap above this is one that the configuration has asked for, and
	// too large to be marked so often.
	largestTightHeap = 128 << 20
	usualGCPercent   = 100
)

// collectSooner sets the collector's allowance now and after each collection,
// unless the user has set one.
func collectSooner() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := usualGCPercent
	if bytes := live[0].Value.Uint64(); bytes > garbageBytes && bytes <= largestTightHeap {
		percent = int(usualGCPercent * garbageBytes / bytes)
	}
	debug.SetGCPercent(percent)
	// An object with a pointer shares its memory with no other, so the next collection frees it.
	runtime.AddCleanup(new(*int), func(struct{}) { collectSooner() }, struct{}{})
}
