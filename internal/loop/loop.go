// Package loop drives one engine with the monotonic clock and a device, on a
// thread of its own. For a packet it takes no lock, uses no channel and
// allocates nothing.
package loop

import (
	"time"

	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	// tick is the longest sleep.
	tick = 100 * time.Millisecond
	// beatInterval is the least time between two rounds of housekeeping.
	beatInterval = 10 * time.Millisecond
	// A batch ends at either limit, so that it stays in the processor's cache,
	// and reading and writing do not starve each other.
	batchPackets, batchBytes = 32, 48 << 10
)

// Device is where a loop gets packets and puts them back. The methods are as in tun.Device.
type Device interface {
	// After an error of Read, the loop tries again within 100 ms.
	Read(pool *packet.Pool) (*packet.Packet, error)
	Send(pool *packet.Pool, p *packet.Packet) (refused int)
	Flush(pool *packet.Pool) (refused int)
	Rehearse(p *packet.Packet)
	Descriptors() []int
	Favour(p *packet.Packet)
	Tick(now time.Duration)
}

// holder is a device that can keep a packet in the kernel until its time, which
// takes the system call's jitter out of the departure.
type holder interface {
	// HoldUntil applies to the write that follows within [longestHold] of the time.
	HoldUntil(at time.Time)
}

// Options says how a loop runs.
type Options struct {
	Name    string // of its thread
	Economy bool   // never spin
	// Bell wakes the loop. The caller closes it once the loop has ended.
	Bell Bell
	// Beat is called on the loop's thread every 10 to 100 ms, while it is well.
	Beat func()
}

// State is what the loop's thread owns. Others reach it through [Loop.Do].
type State struct {
	Engine      *engine.Engine
	WriteErrors int64
	Economy     bool // never spin
	// Rested is the time spent in sleeps and spins.
	Rested time.Duration
	// Lateness is how long after its time the timer ended a sleep.
	Lateness sched.Histogram
	// WhenEmpty, if set, is called whenever neither device nor engine holds a packet.
	WhenEmpty func()
}

// Loop shapes one direction.
type Loop struct {
	// NoPriority is why the thread has no real-time priority, or nil.
	NoPriority error

	state    State
	device   Device
	holder   holder // nil if the device is none
	options  Options
	timer    timer
	spinner  spinner
	thread   thread
	priority priority

	lastPacket, lastBeat time.Duration
	// spinFrom is when the last sleep was to end for a spin; zero if it was not.
	spinFrom  time.Duration
	finishing bool

	visits visits
	done   chan struct{}
}

// Start runs a loop until [Loop.Finish]. It returns after the first beat.
func Start(e *engine.Engine, device Device, options Options) *Loop {
	l := &Loop{
		state:   State{Engine: e, Economy: options.Economy},
		device:  device,
		options: options,
		timer:   timer{bell: options.Bell},
		spinner: spinner{lead: longestLead / 2},
		visits:  visits{returned: make(chan struct{}, 1)},
		done:    make(chan struct{}),
	}
	l.holder, _ = device.(holder)
	started := make(chan struct{})
	go func() {
		l.NoPriority = l.thread.take(options.Name)
		options.Beat()
		close(started)
		l.run()
		close(l.done)
	}()
	<-started
	return l
}

// Finish ends the loop once the device and the buckets are empty. No call of Do
// may follow.
func (l *Loop) Finish() {
	l.Do(func(*State) { l.finishing = true })
	<-l.done
}

// run receives a batch and sends one in turn.
func (l *Loop) run() {
	for readable := true; ; {
		var err error
		if readable {
			readable, err = l.receive()
		}
		now, wakeAt := l.send()
		if outdated := l.keepHouse(now, wakeAt); outdated || readable || wakeAt <= now {
			readable = true
			continue
		}
		if wakeAt == shaper.Never && l.state.WhenEmpty != nil {
			l.state.WhenEmpty()
		}
		descriptors := l.device.Descriptors()
		if err != nil {
			descriptors = nil // a broken one is always ready
		}
		if wakeAt == shaper.Never && l.finishing {
			return
		}
		readable = l.sleep(wakeAt, descriptors)
	}
}

// receive reports whether more packets may be waiting. It stops early for an
// exact departure.
func (l *Loop) receive() (more bool, err error) {
	e := l.state.Engine
	for packets, bytes := 0, 0; packets < batchPackets && bytes < batchBytes; packets++ {
		p, err := l.device.Read(&e.Pool)
		if p == nil {
			return false, err
		}
		bytes += len(p.IP())
		l.lastPacket = Now()
		if e.Enqueue(l.lastPacket, p); l.mustPrepare(l.lastPacket) {
			break
		}
	}
	return true, nil
}

// send writes what is due, and returns the time and when more will be.
func (l *Loop) send() (now, wakeAt time.Duration) {
	pool, refused := &l.state.Engine.Pool, 0
	for packets, bytes := 0, 0; packets < batchPackets && bytes < batchBytes; packets++ {
		now = Now()
		at, lead := l.nextExact(now)
		if at > now && at-now <= lead {
			refused += l.device.Flush(pool) + l.sendExactly(now, at, lead)
			now, wakeAt = Now(), 0
			break
		}
		l.measureLead(now)
		var p *packet.Packet
		if p, wakeAt = l.state.Engine.Dequeue(now); p == nil {
			break
		}
		bytes += len(p.IP())
		refused += l.hand(now, p)
	}
	l.state.WriteErrors += int64(refused + l.device.Flush(pool))
	return now, wakeAt
}

// hand gives a packet to the device.
func (l *Loop) hand(now time.Duration, p *packet.Packet) (refused int) {
	if l.lastPacket = now; p.Urgent {
		l.priority.lastCall = now
		l.device.Favour(p)
	}
	return l.device.Send(&l.state.Engine.Pool, p)
}

// idle reports whether the loop sleeps outside Go's scheduler, and so need not yield.
func (l *Loop) idle(now, wakeAt time.Duration) bool {
	return wakeAt == shaper.Never && now-l.lastPacket > tick
}

// keepHouse reports whether wakeAt is out of date: a visitor may have changed
// the engine, and a rest may have silenced the bell.
func (l *Loop) keepHouse(now, wakeAt time.Duration) (outdated bool) {
	outdated = l.visits.waiting.Load() && l.admitVisitor()
	if since := now - l.thread.yielded; since >= yieldInterval && !l.idle(now, wakeAt) && (since >= longestWithoutYield || l.hasTimeForChore(now)) {
		l.thread.yield(now)
	}
	if since := now - l.lastBeat; since >= beatInterval && (since >= 2*beatInterval || l.hasTimeForChore(now)) {
		l.lastBeat = now
		l.options.Beat()
		l.thread.setRealTime(l.priority.review(now))
		l.device.Tick(now)
		l.state.Engine.Age(now)
	}
	if rest := l.priority.restDue(now); rest > 0 && l.thread.realTime {
		l.wait(now, now+rest, nil, false)
		return true
	}
	return outdated
}
