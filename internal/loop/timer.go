package loop

import (
	"encoding/binary"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// timer is the loop's one timer: a ppoll that a packet or a doorbell cuts short.
// Go's own timers wake about a millisecond late.
type timer struct {
	doorbell int // an eventfd
	watched  [2]unix.PollFd
	timeout  unix.Timespec
	rings    uint64
}

func newTimer() (*timer, error) {
	doorbell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("create an eventfd: %w", err)
	}
	return &timer{doorbell: doorbell}, nil
}

// ring ends the current or the next sleep. Any goroutine may call it.
func (t *timer) ring() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(t.doorbell, one[:]) // fails only if the bell is ringing already
}

// sleep waits for d, or until the descriptor is readable, and reports whether
// all of d went by.
//
// A busy loop keeps its place in Go's scheduler while it sleeps. Giving it up
// costs several thread wake-ups, and a real-time thread that waits to get it
// back can starve the thread that holds it. The collector can still stop the
// loop, because its signal ends the call.
func (t *timer) sleep(d time.Duration, descriptor int, idle bool) (expired bool) {
	t.watched[0] = unix.PollFd{Fd: int32(t.doorbell), Events: unix.POLLIN}
	t.watched[1] = unix.PollFd{Fd: int32(descriptor), Events: unix.POLLIN}
	t.timeout = unix.NsecToTimespec(int64(d))
	if idle {
		ready, err := unix.Ppoll(t.watched[:], &t.timeout, nil)
		expired = ready == 0 && err == nil
	} else {
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&t.watched)), uintptr(len(t.watched)),
			uintptr(unsafe.Pointer(&t.timeout)), 0, 0, 0)
		expired = ready == 0 && errno == 0
	}
	if t.watched[0].Revents != 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_READ, uintptr(t.doorbell), uintptr(unsafe.Pointer(&t.rings)), unsafe.Sizeof(t.rings))
	}
	return expired
}

func (t *timer) close() error { return unix.Close(t.doorbell) }
