// Package loop drives one engine with the monotonic clock and a device, on a
// thread of its own. For a packet it takes no lock, uses no channel and
// allocates nothing.
package loop

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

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
)

// The main thread stays with the main goroutine: a loop on it would give the
// whole process its name and priority.
func init() { runtime.LockOSThread() }

// Device is where a loop gets packets and puts them back.
type Device interface {
	// Read returns the next packet, or nil when none is waiting. After an error
	// the loop tries again within 100 ms.
	Read(pool *packet.Pool) (*packet.Packet, error)
	Write(p *packet.Packet) error
	// Rehearse prepares the machine for writing p soon.
	Rehearse(p *packet.Packet)
	// Descriptors returns one or two, of which one is readable when a packet waits.
	Descriptors() []int
	// Favour and Tick are as in tun.Device.
	Favour(p *packet.Packet)
	Tick(now time.Duration)
}

// holder is a device that can keep a packet in the kernel until its time, which
// takes the system call's jitter out of the departure.
type holder interface {
	// HoldUntil applies to the writes that follow within [longestHold] of the time.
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
	priority priority

	lastPacket, lastBeat time.Duration
	// spinFrom is when the last sleep was to end for a spin; zero if it was not.
	spinFrom time.Duration
	// heldUntil is the time that the engine was last told, if that was ahead.
	heldUntil time.Duration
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
		// Never unlocked, so the thread and its priority end with the loop.
		runtime.LockOSThread()
		name := []byte(options.Name + "\x00")
		_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
		l.NoPriority = l.priority.raise()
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

// run sends one packet and receives one in turn, so that neither starves.
func (l *Loop) run() {
	e := l.state.Engine
	for {
		if l.visits.waiting.Load() {
			l.admitVisitor()
		}
		now := Now()
		p, wakeAt := l.depart(now)
		if p != nil {
			if l.device.Write(p) != nil {
				l.state.WriteErrors += int64(p.Segments())
			}
			if p.Urgent {
				l.device.Favour(p)
			}
			e.Pool.Release(p)
			for l.lastPacket = now; l.heldUntil != 0 && Now() < l.heldUntil; {
				continue // the write has failed, or another processor holds the packet
			}
			l.heldUntil = 0
		}
		l.keepHouse(now)
		arrived, err := l.device.Read(&e.Pool)
		if arrived != nil {
			l.lastPacket = Now()
			e.Enqueue(l.lastPacket, arrived)
		} else if p == nil && !l.rest(wakeAt, err) {
			return
		}
	}
}

// rest waits for something to do, and reports false when the loop is to end.
func (l *Loop) rest(wakeAt time.Duration, readError error) bool {
	if wakeAt == shaper.Never {
		if l.state.WhenEmpty != nil {
			l.state.WhenEmpty()
		}
		if l.finishing {
			return false
		}
	}
	descriptors := l.device.Descriptors()
	if readError != nil {
		descriptors = nil // a broken one is always ready
	}
	l.sleep(wakeAt, descriptors)
	return true
}

func (l *Loop) keepHouse(now time.Duration) {
	if now-l.lastBeat >= beatInterval {
		l.lastBeat = now
		l.options.Beat()
		l.priority.review(now)
		l.device.Tick(now)
		l.state.Engine.Age(now)
	}
}
