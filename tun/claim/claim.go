// Package claim provides named locks that belong to a network namespace and
// die with their process.
//
// A lock is an alternative name (Linux 5.5) on the holder's own TUN device. The
// kernel keeps such names unique in a namespace, lets only CAP_NET_ADMIN set
// them, and removes them with the device. No file is involved, so a daemon in a
// container that shares the host's network sees the host's locks.
package claim

import (
	"errors"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	namePrefix    = "weir-lock-"
	retryInterval = 20 * time.Millisecond
)

// ErrHeld reports that a lock is already taken.
var ErrHeld = errors.New("held by another weir")

// Lock is held until it is released or its device is closed.
type Lock struct {
	device netlink.Link
	name   string
}

// Take takes the named lock for the device with the given interface index. It
// waits up to patience for another holder, then returns ErrHeld.
func Take(deviceIndex int, name string, patience time.Duration) (*Lock, error) {
	lock := &Lock{
		device: &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: deviceIndex}},
		name:   namePrefix + name,
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(retryInterval) {
		err := netlink.LinkAddAltName(lock.device, lock.name)
		switch {
		case err == nil:
			return lock, nil
		case !errors.Is(err, unix.EEXIST):
			return nil, fmt.Errorf("take the lock %q (weir needs Linux 5.5 or later): %w", name, err)
		case !time.Now().Before(deadline):
			return nil, fmt.Errorf("the lock %q is %w", name, ErrHeld)
		}
	}
}

// Held reports whether anyone holds the named lock.
func Held(name string) bool {
	_, err := netlink.LinkByName(namePrefix + name)
	return !errors.As(err, new(netlink.LinkNotFoundError))
}

// Release gives the lock up while its device lives on.
func (l *Lock) Release() error {
	if err := netlink.LinkDelAltName(l.device, l.name); err != nil {
		return fmt.Errorf("release the lock %s: %w", l.name, err)
	}
	return nil
}
