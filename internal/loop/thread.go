package loop

import (
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go preempts a goroutine that has run for 10 ms, and a locked one then waits
// for an ordinary thread to hand it back. The loop forestalls that: it yields
// from this interval on when it has time, and in any case after the longer one.
const yieldInterval, longestWithoutYield = 8 * time.Millisecond, 9500 * time.Microsecond

// The main thread stays with the main goroutine: a loop on it would give the
// whole process its name and priority.
func init() { runtime.LockOSThread() }

// thread is the one that a loop runs on. It ends with the loop, as it stays locked.
type thread struct {
	id                int
	name              []byte // ends in a zero
	allowed, realTime bool
	yielded           time.Duration
}

// take makes the caller's thread the loop's. The error is why it has no real-time priority.
func (t *thread) take(name string) error {
	runtime.LockOSThread()
	t.name = []byte(name + "\x00")
	err := t.dress(true)
	t.allowed = err == nil
	return err
}

func (t *thread) dress(realTime bool) error {
	t.id = unix.Gettid()
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&t.name[0])), 0)
	err := schedule(t.id, realTime)
	if err == nil {
		t.realTime = realTime
	}
	if !t.realTime {
		// An ordinary thread's sleep may by default last 50 µs longer.
		_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, 1, 0)
	}
	return err
}

func schedule(id int, realTime bool) error {
	attributes := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Flags: unix.SCHED_FLAG_RESET_ON_FORK}
	if realTime {
		// The lowest level: ahead of ordinary threads, behind interrupt threads.
		attributes.Policy, attributes.Priority = unix.SCHED_FIFO, 1
	}
	return unix.SchedSetAttr(id, &attributes, 0)
}

func (t *thread) setRealTime(on bool) {
	if t.allowed && on != t.realTime {
		_ = t.dress(on) // tried again at the next beat
	}
}

// yield passes through Go's scheduler unlocked, which nearly always continues on
// the same thread at once. If not, name and priority follow the loop.
func (t *thread) yield(now time.Duration) {
	t.yielded = now
	runtime.UnlockOSThread()
	runtime.Gosched()
	runtime.LockOSThread()
	if left := t.id; unix.Gettid() != left {
		_ = t.dress(t.realTime)
		_ = schedule(left, false) // it may have ended
		_ = os.WriteFile("/proc/self/task/"+strconv.Itoa(left)+"/comm", []byte("weir"), 0)
	}
}
