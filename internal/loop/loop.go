// Package loop drives one engine with the monotonic clock and a device, on a
// thread of its own. For a packet it takes no lock, uses no channel and
// allocates nothing.
package loop

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

const (
	// tick is the longest sleep, and the interval of housekeeping.
	tick = 100 * time.Millisecond
	// shortestSleep keeps a fast link from spending its core on timers.
	// Packets closer together than this leave in bunches.
	shortestSleep = 50 * time.Microsecond
	// The first rehearsal fetches the code; a few more train the branch predictor.
	rehearsals, rehearsalMargin = 4, 3 * time.Microsecond
)

// Device is where a loop gets packets and puts them back.
type Device interface {
	// Read returns the next packet, or nil when none is waiting.
	Read(pool *packet.Pool) (*packet.Packet, error)
	Write(p *packet.Packet) error
	// Rehearse prepares the machine for writing p soon.
	Rehearse(p *packet.Packet)
	// Descriptor returns a file descriptor that is readable when a packet waits.
	Descriptor() int
}

// State is what the loop's thread owns. Others reach it through [Loop.Do].
type State struct {
	Engine      *engine.Engine
	Device      Device
	WriteErrors int64
}

// Loop shapes one direction.
type Loop struct {
	state    State
	timer    *timer
	spinner  spinner
	priority priority
	economy  bool

	lastPacket, nextTick time.Duration
	// spinFrom is when the last sleep was to end for a spin; zero if it was not.
	spinFrom  time.Duration
	finishing bool

	callers sync.Mutex // one at a time; never taken by the loop
	call    atomic.Pointer[func()]
	done    chan struct{}
	err     error
}

// Start runs a loop until [Loop.Finish], or until the device fails. With
// economy it never spins.
func Start(e *engine.Engine, device Device, economy bool, log *slog.Logger) (*Loop, error) {
	timer, err := newTimer()
	if err != nil {
		return nil, err
	}
	l := &Loop{
		state:   State{Engine: e, Device: device},
		timer:   timer,
		spinner: spinner{lead: longestLead / 2},
		economy: economy,
		done:    make(chan struct{}),
	}
	raised := make(chan error, 1)
	go func() {
		// Never unlocked, so the thread and its priority end with the loop.
		runtime.LockOSThread()
		raised <- l.priority.raise()
		l.err = l.run()
		close(l.done)
	}()
	if err := <-raised; err != nil {
		log.Warn("no real-time priority, so pacing is less exact on a busy machine; grant CAP_SYS_NICE", "cause", err)
	}
	return l, nil
}

// Done is closed when the loop has ended.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Do runs f on the loop's thread between two packets, and waits for it. It
// should take microseconds. Once the loop has ended, f runs on the caller's.
func (l *Loop) Do(f func(*State)) {
	l.callers.Lock()
	defer l.callers.Unlock()
	returned := make(chan struct{})
	call := func() {
		f(&l.state)
		close(returned)
	}
	l.call.Store(&call)
	l.timer.ring()
	select {
	case <-returned:
	case <-l.done:
		l.answer()
	}
}

// Finish ends the loop once the device and the buckets are empty, and returns
// the error that ended it sooner, if any. No call of Do may follow.
func (l *Loop) Finish() error {
	l.Do(func(*State) { l.finishing = true })
	<-l.done
	return errors.Join(l.err, l.timer.close())
}

func (l *Loop) answer() {
	if call := l.call.Load(); call != nil {
		l.call.Store(nil)
		(*call)()
	}
}

// run sends one packet and receives one in turn, so that neither starves.
func (l *Loop) run() error {
	e := l.state.Engine
	for {
		l.answer()
		now := Now()
		l.keepHouse(now)
		p, wakeAt := l.depart(now)
		if p != nil {
			if l.state.Device.Write(p) != nil {
				l.state.WriteErrors += int64(p.Segments())
			}
			e.Pool.Release(p)
			l.lastPacket = now
		}
		arrived, err := l.state.Device.Read(&e.Pool)
		switch {
		case err != nil:
			return fmt.Errorf("read from the device: %w", err)
		case arrived != nil:
			l.lastPacket = Now()
			e.Enqueue(l.lastPacket, arrived)
		case p != nil:
		case l.finishing && wakeAt == shaper.Never:
			return nil
		default:
			l.sleep(wakeAt)
		}
	}
}

func (l *Loop) keepHouse(now time.Duration) {
	l.priority.review(now)
	if now >= l.nextTick {
		l.nextTick = now + tick
		l.state.Engine.Classifier.Age(now)
	}
}

// nextExact returns the next departure to spin for, and how long before it.
func (l *Loop) nextExact(now time.Duration) (at, lead time.Duration) {
	if lead = l.spinner.allowance(now); l.economy || lead == 0 {
		return shaper.Never, 0
	}
	return l.state.Engine.Scheduler.NextExact(), lead
}

// depart returns a packet to write at once, or else when one will be due.
func (l *Loop) depart(now time.Duration) (*packet.Packet, time.Duration) {
	at, lead := l.nextExact(now)
	if at <= now || at-now > lead {
		l.measureLead(now)
		return l.state.Engine.Dequeue(now)
	}
	// All work is done before the spin, so that only the write follows it.
	p, wakeAt := l.state.Engine.Dequeue(at)
	l.spinner.spent(now, at-now)
	if p != nil && l.spinFrom != 0 && at-now > lead/4 {
		now = l.rehearse(p, now, at)
	}
	l.measureLead(now)
	for now < at {
		now = Now()
	}
	return p, wakeAt
}

// rehearse warms the caches for writing p, as often as helps and time allows,
// and returns the time.
func (l *Loop) rehearse(p *packet.Packet, now, at time.Duration) time.Duration {
	for range rehearsals {
		began := now
		l.state.Device.Rehearse(p)
		now = Now()
		l.measureLead(now)
		if at-now < now-began+rehearsalMargin {
			break
		}
	}
	return now
}

// measureLead tells the spinner how long it took to wake up and get ready.
func (l *Loop) measureLead(ready time.Duration) {
	if l.spinFrom != 0 {
		l.spinner.wokeLate(ready - l.spinFrom)
		l.spinFrom = 0
	}
}

func (l *Loop) sleep(wakeAt time.Duration) {
	now := Now()
	if wakeAt <= now {
		return
	}
	until := min(max(wakeAt, now+shortestSleep), l.nextTick)
	at, lead := l.nextExact(now)
	toSpin := at-lead <= until
	if toSpin {
		until = at - lead
	}
	if until <= now {
		return
	}
	idle := wakeAt == shaper.Never && now-l.lastPacket > tick
	expired := l.timer.sleep(until-now, l.state.Device.Descriptor(), idle)
	l.priority.slept += Now() - now
	if expired && toSpin {
		l.spinFrom = until
	}
}
