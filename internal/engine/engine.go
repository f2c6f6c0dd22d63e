// Package engine joins classifier and scheduler into the whole path of a
// packet in one direction. Like them it takes the time as an argument.
package engine

import (
	"reflect"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// Engine shapes one direction. It is not safe for concurrent use.
type Engine struct {
	// Pool is where packets come from, and go once they have been sent.
	Pool       packet.Pool
	Link       *config.Link
	Classifier *classify.Classifier
	Scheduler  *sched.Scheduler

	verdict classify.Verdict // on the packet in hand
	own     ownConnection
}

// UnshapedClass is the name of the only class of [Unshaped].
const UnshapedClass = "(unshaped)"

// Unshaped is the link for traffic that is only watched. Every packet is due at once.
var Unshaped = &config.Link{
	Rules:   [][]classify.Rule{nil},
	Builtin: []bool{true},
	Schedule: sched.Config{
		Rate:    shaper.BitsPerSecond(shaper.MaxPerSecond),
		Classes: []sched.Class{{Name: UnshapedClass, Rate: shaper.BitsPerSecond(shaper.MaxPerSecond), Bucket: shaper.Size{Packets: 1 << 16}}},
	},
}

// New returns an engine with empty buckets.
func New(link *config.Link, options classify.Options) *Engine {
	e := &Engine{Link: link, Classifier: classify.New(link.Rules, options)}
	e.Scheduler = sched.New(link.Schedule, &e.Pool)
	e.Scheduler.OnDrop(func(p *packet.Packet) { e.Classifier.Served(p, 0, true) })
	e.limitMemory()
	if link == Unshaped {
		e.Scheduler.SetPace(sched.Unlimited)
	}
	return e
}

// Enqueue takes ownership of a packet that arrives now.
func (e *Engine) Enqueue(now time.Duration, p *packet.Packet) {
	if e.sort(now, p); e.Classifier.Holding() {
		e.sortReleased(now)
	}
}

func (e *Engine) sortReleased(now time.Duration) {
	for p := e.Classifier.Released(now); p != nil; p = e.Classifier.Released(now) {
		e.sort(now, p)
	}
}

func (e *Engine) sort(now time.Duration, p *packet.Packet) {
	v := &e.verdict
	if !e.Classifier.Classify(now, p, v) {
		return
	}
	if e.own.port != 0 && e.own.carries(&v.Flow) {
		p.Arrived = now
		e.own.waiting.Push(p)
		return
	}
	if v.From >= 0 {
		e.Classifier.Moved(p.Tag, v, e.Scheduler.Move(now, p.Tag, v.From, &v.FromFlow, v.Class, &v.Flow))
	}
	e.Scheduler.Enqueue(now, v.Class, &v.Flow, p)
}

// Change is another link, made ready so that [Engine.Reload] is quick.
type Change struct {
	link  *config.Link
	rules *classify.RuleSet // nil if they stay
}

// NewChange prepares the change from one link to another.
func NewChange(from, to *config.Link) Change {
	if reflect.DeepEqual(from.Rules, to.Rules) {
		return Change{link: to}
	}
	return Change{to, classify.Compile(to.Rules)}
}

// Reload changes to another link's classes. Waiting packets go where the new
// rules would put them, and none is lost. With a large backlog that takes a
// while, and alive is called meanwhile.
func (e *Engine) Reload(now time.Duration, change Change, alive func()) {
	const packetsBetweenCalls = 1 << 12
	if e.Link = change.link; change.rules != nil {
		e.Classifier.SetRules(change.rules)
	}
	seen := 0
	e.Scheduler.Reload(now, e.Link.Schedule, func(p *packet.Packet, flow *packet.Flow) int {
		if seen++; seen%packetsBetweenCalls == 0 {
			alive()
		}
		return e.Classifier.Reclassify(now, p, flow)
	})
	e.limitMemory()
}

// Age forgets some idle flows and hosts.
func (e *Engine) Age(now time.Duration) {
	e.Classifier.Age(now)
	e.Scheduler.Age(now)
}

// Dequeue returns a packet that is due, or else when to ask again.
func (e *Engine) Dequeue(now time.Duration) (*packet.Packet, time.Duration) {
	if e.Classifier.Holding() {
		e.sortReleased(now)
	}
	if !e.own.waiting.Empty() {
		return e.own.waiting.Pop(), now
	}
	p, wakeAt := e.Scheduler.Dequeue(now)
	if p == nil {
		return nil, min(wakeAt, e.Classifier.WakeAt())
	}
	e.Classifier.Served(p, now-p.Arrived, false)
	return p, wakeAt
}
