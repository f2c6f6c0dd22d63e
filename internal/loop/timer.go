package loop

import (
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// timer is the loop's one timer: a ppoll that a packet or a bell cuts short.
// Go's own timers wake about a millisecond late.
type timer struct {
	bell    Bell
	watched [3]unix.PollFd
	timeout unix.Timespec
}

// sleep waits for d, or until a descriptor is readable, and reports whether
// all of d went by, and whether a packet may be waiting.
//
// A busy loop keeps its place in Go's scheduler while it sleeps. Giving it up
// costs several thread wake-ups, and a real-time thread that waits to get it
// back can starve the thread that holds it. The collector can still stop the
// loop, because its signal ends the call.
func (t *timer) sleep(d time.Duration, descriptors []int, idle bool) (expired, readable bool) {
	watched := append(t.watched[:0], t.bell.pollFd())
	for _, descriptor := range descriptors {
		watched = append(watched, unix.PollFd{Fd: int32(descriptor), Events: unix.POLLIN})
	}
	t.timeout = unix.NsecToTimespec(int64(d))
	if idle {
		ready, err := unix.Ppoll(watched, &t.timeout, nil)
		expired = ready == 0 && err == nil
	} else {
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&t.watched)), uintptr(len(watched)),
			uintptr(unsafe.Pointer(&t.timeout)), 0, 0, 0)
		expired = ready == 0 && errno == 0
	}
	if t.watched[0].Revents != 0 {
		t.bell.silence()
	}
	return expired, len(descriptors) == 0 || slices.ContainsFunc(watched[1:], func(p unix.PollFd) bool { return p.Revents != 0 })
}
