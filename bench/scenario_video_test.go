package main

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestAHoleInAStreamSpoilsTheWindowsThatItTouches(t *testing.T) {
	// 1000 bytes of payload each millisecond are 8 Mbit/s, here for ten whole windows.
	var arrivals traffic.Arrivals
	for i := range int64(1050) {
		arrivals = append(arrivals, traffic.Arrival{Size: 1028, Arrived: time.UnixMilli(i)})
	}
	for missing, want := range map[int]float64{0: 100, 1: 100, 2: 90, 250: 70} {
		if got := evenShare(slices.Delete(slices.Clone(arrivals), 300, 300+missing)); got != want {
			t.Errorf("without %d packets, %g%% of the windows are even, want %g%%", missing, got, want)
		}
	}
}
