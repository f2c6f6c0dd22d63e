package top

import (
	"math"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

// historyLength is how many samples a class keeps: more than a screen has room for.
const historyLength = 240

// sample is what a class did between two snapshots. The zero value is unknown.
type sample struct {
	known                                           bool
	bitsPerSecond, packetsPerSecond, dropsPerSecond float64
	// meanDelay is exact. p99Delay is the upper edge of a histogram's bin, and
	// zero if no packet left.
	meanDelay, p99Delay time.Duration
}

// classHistory is a class's latest counters and its samples, the newest last.
type classHistory struct {
	control.Class
	samples []sample
}

func (c *classHistory) latest() sample { return c.samples[len(c.samples)-1] }

// reservationUsed is above 1 while the class borrows.
func (c *classHistory) reservationUsed() float64 {
	if c.Rate.PPS > 0 {
		return c.latest().packetsPerSecond / c.Rate.PPS
	}
	return share(c.latest().bitsPerSecond, c.Rate.BPS)
}

func (c *classHistory) bucketLevel() float64 {
	if c.Bucket.Packets > 0 {
		return share(float64(c.QueuedPackets), float64(c.Bucket.Packets))
	}
	return share(float64(c.QueuedBytes), float64(c.Bucket.Bytes))
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// linkHistory is one direction. The zero value has seen no snapshot.
type linkHistory struct {
	control.Link
	classes []classHistory
}

// after returns the history with one more snapshot, taken elapsed after the
// last. Classes are followed by name, as a reload may move them. An elapsed
// time that is not positive leaves a gap.
func (h linkHistory) after(link control.Link, elapsed time.Duration) linkHistory {
	earlier := make(map[string]*classHistory, len(h.classes))
	for i := range h.classes {
		earlier[h.classes[i].Name] = &h.classes[i]
	}
	next := linkHistory{Link: link, classes: make([]classHistory, len(link.Classes))}
	for i, class := range link.Classes {
		samples := []sample{{}}
		if before := earlier[class.Name]; before != nil {
			samples = slices.Concat(last(before.samples, historyLength-1), []sample{measure(&before.Class, &class, elapsed)})
		}
		next.classes[i] = classHistory{class, samples}
	}
	return next
}

func last[T any](values []T, count int) []T { return values[max(0, len(values)-count):] }

func measure(before, now *control.Class, elapsed time.Duration) sample {
	sentBytes, sentPackets, dropped := now.SentBytes-before.SentBytes, now.SentPackets-before.SentPackets, now.DroppedPackets-before.DroppedPackets
	if elapsed <= 0 || min(sentBytes, sentPackets, dropped) < 0 {
		return sample{}
	}
	seconds := elapsed.Seconds()
	mean, p99 := delaysBetween(&before.Delays, &now.Delays)
	return sample{true, 8 * float64(sentBytes) / seconds, float64(sentPackets) / seconds, float64(dropped) / seconds, mean, p99}
}

// delaysBetween sums up the packets that only the later histogram has counted.
func delaysBetween(before, now *control.Histogram) (mean, p99 time.Duration) {
	var total int64
	for bin := range now.Counts {
		total += now.Counts[bin] - before.Counts[bin]
	}
	if total <= 0 {
		return 0, 0
	}
	mean = time.Duration(math.Round(max(0, now.SumSeconds-before.SumSeconds) / float64(total) * float64(time.Second)))
	bin := -1
	for passed := int64(0); 100*passed < 99*total; {
		bin++
		passed += now.Counts[bin] - before.Counts[bin]
	}
	return mean, time.Microsecond << bin
}
