package daemon

import (
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun/route"
)

const (
	// A loop is hung when it misses this many looks in a row. Counting looks,
	// not time, forgives a short pause of the whole process.
	lookInterval, missedLooks = 200 * time.Millisecond, 5
	// lastWordsTime is how long the log gets to write before the exit.
	lastWordsTime = 100 * time.Millisecond
	// fuseTime is when the kernel kills a process that cannot even look: one
	// that is stopped, or whose collector waits for the hung thread.
	fuseTime = 5 * time.Second
)

// guardedRoutes ends the process when its loop hangs. Routes have no lease, and
// fail open only by losing their device.
type guardedRoutes struct {
	*route.Steering
	log      *slog.Logger
	fuse     int32 // a POSIX timer
	beaten   atomic.Bool
	standing atomic.Bool
}

func (g *guardedRoutes) beat() { g.beaten.Store(true) }

func (g *guardedRoutes) Start() error {
	// A struct sigevent; its zero kind of notification is a signal.
	event := struct {
		value  uintptr
		signal int32
		_      [60]byte
	}{signal: int32(unix.SIGKILL)}
	if _, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&g.fuse))); errno != 0 {
		return fmt.Errorf("create the watchdog's timer: %w", errno)
	}
	g.standing.Store(true)
	go g.guard()
	return g.Steering.Start()
}

func (g *guardedRoutes) Stop() error {
	defer g.standing.Store(false)
	return g.Steering.Stop()
}

func (g *guardedRoutes) guard() {
	for missed := 0; g.standing.Load(); time.Sleep(lookInterval) {
		g.setFuse(fuseTime)
		if missed++; g.beaten.Swap(false) {
			missed = 0
		}
		if missed == missedLooks {
			giveUp(g.log, "the packet loop is hung; ending, so that traffic flows unshaped")
		}
	}
	g.setFuse(0)
}

// giveUp ends the process, whose devices go with it.
func giveUp(log *slog.Logger, why string) {
	log.Error(why)
	time.Sleep(lastWordsTime)
	os.Exit(1)
}

// setFuse starts the timer anew; zero stops it.
func (g *guardedRoutes) setFuse(d time.Duration) {
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(g.fuse), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0) // the timer exists
}
