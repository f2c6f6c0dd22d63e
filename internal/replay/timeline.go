package replay

import (
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	maxIntervals     = 400
	shortestInterval = 20 * time.Millisecond
)

// activity is what one class did in an interval.
type activity struct {
	in, out shaper.Bytes
	// level is the most that waited.
	level shaper.Bytes
	drops int64
}

func (a activity) merged(b activity) activity {
	return activity{a.in + b.in, a.out + b.out, max(a.level, b.level), a.drops + b.drops}
}

// timeline records a scheduler's classes over time in bounded memory: when the
// intervals run out, each two become one. A nil timeline records nothing.
type timeline struct {
	scheduler *sched.Scheduler
	interval  time.Duration
	current   int
	classes   [][maxIntervals]activity
	// settled holds the counters that the intervals account for.
	settled []sched.Stats
}

func newTimeline(scheduler *sched.Scheduler, classes int) *timeline {
	return &timeline{
		scheduler: scheduler, interval: shortestInterval,
		classes: make([][maxIntervals]activity, classes), settled: make([]sched.Stats, classes),
	}
}

// advance must be called before anything happens at that time.
func (t *timeline) advance(now time.Duration) {
	if t == nil || now < time.Duration(t.current+1)*t.interval {
		return
	}
	t.settle()
	for now/t.interval >= maxIntervals {
		t.halve()
	}
	for t.current < int(now/t.interval) {
		t.current++
		t.noteLevels()
	}
}

func (t *timeline) noteLevels() {
	if t == nil {
		return
	}
	for class := range t.classes {
		a := &t.classes[class][t.current]
		a.level = max(a.level, t.scheduler.Level(class).Bytes)
	}
}

// settle credits the current interval with what has been counted since the last call.
func (t *timeline) settle() {
	for class, before := range t.settled {
		stats, a := t.scheduler.Stats(class), &t.classes[class][t.current]
		*a = a.merged(activity{
			in: stats.Received.Bytes - before.Received.Bytes, out: stats.Sent.Bytes - before.Sent.Bytes,
			drops: stats.Dropped.Packets - before.Dropped.Packets,
		})
		t.settled[class] = stats
	}
}

func (t *timeline) halve() {
	for class := range t.classes {
		intervals := &t.classes[class]
		for i := range maxIntervals / 2 {
			intervals[i] = intervals[2*i].merged(intervals[2*i+1])
		}
		clear(intervals[maxIntervals/2:])
	}
	t.interval *= 2
	t.current /= 2
}
