package traffic_test

import (
	"math"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestRateIsExactWhetherAShaperWaitsBeforeOrAfterAPacket(t *testing.T) {
	const byteTime = 125 * time.Microsecond // at 64 kbit/s
	var before, after traffic.Arrivals
	var clock time.Time
	for _, size := range []int{1500, 64, 64, 576, 1500, 1500, 64, 576} {
		after = append(after, traffic.Arrival{Size: size, Arrived: clock})
		clock = clock.Add(time.Duration(size) * byteTime)
		before = append(before, traffic.Arrival{Size: size, Arrived: clock})
	}
	for _, arrivals := range []traffic.Arrivals{before, after} {
		if got := float64(arrivals.Rate()); !(math.Abs(got-64000) < 0.001) {
			t.Errorf("rate = %v, want 64000", got)
		}
	}
	if got := after.GapErrors(64 * traffic.Kbit).Percentile(100); got != 0 {
		t.Errorf("largest gap error = %v, want 0", got)
	}
}

func TestADuplicateHidesNoLoss(t *testing.T) {
	trace := traffic.Trace{Sent: 4, Arrivals: traffic.Arrivals{{Number: 0}, {Number: 2}, {Number: 2}, {Number: 1}}}
	if lost, reordered := trace.Lost(), trace.Arrivals.Reordered(); lost != 1 || reordered != 2 {
		t.Errorf("%d lost and %d reordered, want 1 and 2", lost, reordered)
	}
}

func TestPercentileIsTheNearestRank(t *testing.T) {
	sample := traffic.Durations{40, 10, 30, 20}
	for p, want := range map[float64]time.Duration{0: 10, 50: 20, 51: 30, 100: 40} {
		if got := sample.Percentile(p); got != want {
			t.Errorf("percentile %v = %v, want %v", p, got, want)
		}
	}
}
