// Package service tells systemd how the daemon is doing, as sd_notify(3) describes.
// Outside systemd it does nothing.
package service

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// checksPerTimeout lets a daemon miss several checks in a row before systemd ends it.
const checksPerTimeout = 4

// Ready reports that starting or reloading is over. "systemctl status" shows status, which is one line.
func Ready(status string) {
	notify(daemon.SdNotifyReady + "\nSTATUS=" + status)
}

// Reloading reports that a reload has begun. Ready must follow, whether or not the reload works.
func Reloading() {
	notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
}

// Stopping reports that the daemon is on its way out.
func Stopping() {
	notify(daemon.SdNotifyStopping)
}

// Watch feeds systemd's watchdog, if there is one, each time that alive is true. It returns when ctx ends.
func Watch(ctx context.Context, alive func() bool) {
	var checks <-chan time.Time
	if timeout, err := daemon.SdWatchdogEnabled(false); err == nil && timeout > 0 {
		checks = time.Tick(timeout / checksPerTimeout)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-checks:
			if alive() {
				notify(daemon.SdNotifyWatchdog)
			}
		}
	}
}

// notify drops errors, because systemd itself reports a message that it waited for in vain.
func notify(state string) {
	_, _ = daemon.SdNotify(false, state)
}
