// Package engine joins classifier and scheduler into the whole path of a
// packet in one direction. Like them it takes the time as an argument.
package engine

import (
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
)

// Engine shapes one direction. It is not safe for concurrent use.
type Engine struct {
	// Pool is where packets come from, and go once they have been sent.
	Pool       packet.Pool
	Classifier *classify.Classifier
	Scheduler  *sched.Scheduler

	flow packet.Flow // of the packet in hand
}

// New returns an engine with empty buckets.
func New(link *config.Link, options classify.Options) *Engine {
	e := &Engine{Classifier: classify.New(link.Rules, options)}
	e.Scheduler = sched.New(link.Schedule, &e.Pool)
	return e
}

// Enqueue takes ownership of a packet that arrives now.
func (e *Engine) Enqueue(now time.Duration, p *packet.Packet) {
	for ; p != nil; p = e.Classifier.Released(now) {
		if class, ok := e.Classifier.Classify(now, p, &e.flow); ok {
			e.Scheduler.Enqueue(now, class, &e.flow, p)
		}
	}
}

// Age forgets some idle flows and hosts.
func (e *Engine) Age(now time.Duration) {
	e.Classifier.Age(now)
	e.Scheduler.Age(now)
}

// Dequeue returns a packet that is due, or else when to ask again.
func (e *Engine) Dequeue(now time.Duration) (*packet.Packet, time.Duration) {
	e.Enqueue(now, e.Classifier.Released(now))
	p, wakeAt := e.Scheduler.Dequeue(now)
	return p, min(wakeAt, e.Classifier.WakeAt())
}
