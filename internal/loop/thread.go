package loop

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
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
	displaced         atomic.Bool // another loop has been on it
}

// tenants says which loop was last on a thread. Loops that yield together can
// take each other's threads, and neither may then strip the one that it left.
var tenants = struct {
	sync.Mutex
	of map[int]*thread
}{of: map[int]*thread{}}

// take makes the caller's thread the loop's. The error is why it has no real-time priority.
func (t *thread) take(name string) error {
	runtime.LockOSThread()
	t.name = []byte(name + "\x00")
	err := t.settle(true)
	t.allowed = err == nil
	return err
}

func (t *thread) dress(realTime bool) error {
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

// schedule leaves the nice value alone, which sched_setattr would set.
func schedule(id int, realTime bool) error {
	policy, level := unix.SCHED_NORMAL, int32(0)
	if realTime {
		// The lowest level: ahead of ordinary threads, behind interrupt threads.
		policy, level = unix.SCHED_FIFO, 1
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(id), uintptr(policy|unix.SCHED_RESET_ON_FORK), uintptr(unsafe.Pointer(&level))); errno != 0 {
		return errno
	}
	return nil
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
	if unix.Gettid() != t.id || t.displaced.Load() {
		_ = t.settle(t.realTime)
	}
}

// settle moves name and priority to the caller's thread.
func (t *thread) settle(realTime bool) error {
	tenants.Lock()
	defer tenants.Unlock()
	left := t.id
	t.id = unix.Gettid()
	if other := tenants.of[t.id]; other != nil {
		other.displaced.Store(true)
	}
	tenants.of[t.id] = t
	t.displaced.Store(false)
	err := t.dress(realTime)
	if left != t.id && tenants.of[left] == t {
		delete(tenants.of, left)
		_ = schedule(left, false) // it may have ended
		_ = os.WriteFile("/proc/self/task/"+strconv.Itoa(left)+"/comm", []byte("weir"), 0)
	}
	return err
}
