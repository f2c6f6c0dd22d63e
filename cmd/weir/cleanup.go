package main

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/daemon"
)

type cleanupCommand struct{}

func (*cleanupCommand) Help() string {
	return `Removes the filters, rules, routes and default sockets of daemons that are gone from this network namespace, and restores the settings that they changed. Running daemons are left alone. Prints nothing when it succeeds.

Example:

  sudo weir cleanup`
}

func (*cleanupCommand) Run() error {
	if err := needNetAdmin(); err != nil {
		return err
	}
	return errors.Join(daemon.Cleanup(), control.Cleanup())
}

// needNetAdmin asks first, as an ordinary user cannot see all that is left and
// would be told that all is well.
func needNetAdmin() error {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return fmt.Errorf("read this process's capabilities: %w", err)
	}
	if sets[0].Effective&(1<<unix.CAP_NET_ADMIN) == 0 {
		return errors.New("cleanup changes the network, which needs root (CAP_NET_ADMIN); run it with sudo")
	}
	return nil
}
