package loop

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Bell wakes a thread without a lock or Go's scheduler. It is an eventfd.
type Bell int

// NewBell returns a silent bell.
func NewBell() (Bell, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return 0, fmt.Errorf("create an eventfd: %w", err)
	}
	return Bell(fd), nil
}

// Ring ends the current or the next wait. Any goroutine may call it.
func (b Bell) Ring() { b.transfer(unix.SYS_WRITE) }

// Wait blocks until the bell rings, or a signal arrives, and silences it.
func (b Bell) Wait() {
	watched := [...]unix.PollFd{b.pollFd()}
	_, _ = unix.Ppoll(watched[:], nil, nil)
	b.silence()
}

func (b Bell) silence() { b.transfer(unix.SYS_READ) }

func (b Bell) pollFd() unix.PollFd { return unix.PollFd{Fd: int32(b), Events: unix.POLLIN} }

// transfer fails only when the bell is already as the caller wants it.
func (b Bell) transfer(call uintptr) {
	rings := uint64(1)
	_, _, _ = unix.RawSyscall(call, uintptr(b), uintptr(unsafe.Pointer(&rings)), unsafe.Sizeof(rings))
}

// Close frees the bell.
func (b Bell) Close() error { return unix.Close(int(b)) }
