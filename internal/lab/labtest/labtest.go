// Package labtest ties package lab to a test: an error fails it, and everything ends with it.
package labtest

import (
	"os"
	"os/exec"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// Skip skips a test that this machine cannot run. Where CI is set, it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI may skip no test: %s", reason)
	}
	t.Skip(reason)
}

// Need calls Skip unless the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, "needs "+program)
		}
	}
}

// Up builds a lab whose modem sets no limit.
func Up(t testing.TB) *lab.Lab {
	t.Helper()
	return UpWithModem(t, lab.Modem{})
}

// UpWithModem builds a lab, or calls Skip where that is not possible.
func UpWithModem(t testing.TB, modem lab.Modem) *lab.Lab {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "needs root")
	}
	if _, err := os.Stat("/dev/net/tun"); err != nil {
		Skip(t, "needs /dev/net/tun")
	}
	Need(t, "ip", "tc")
	l, err := lab.Up(modem)
	check(t, err)
	t.Cleanup(func() { check(t, l.Down()) })
	return l
}

// Binary returns the path of weir. It needs no root.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := lab.Binary()
	check(t, err)
	return path
}

// StartWeir starts weir and waits until it shapes. A test that fails shows its log.
func StartWeir(t testing.TB, l *lab.Lab, host lab.Host, config string, flags ...string) *lab.Daemon {
	t.Helper()
	daemon, err := l.StartWeir(host, config, flags...)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("weir's log:\n%s", daemon.Stderr())
		}
	})
	return daemon
}

// Status returns the daemon's status.
func Status(t testing.TB, daemon *lab.Daemon) lab.Status {
	t.Helper()
	status, err := daemon.Status()
	check(t, err)
	return status
}

// Shell runs a script on a host and returns its standard output.
func Shell(t testing.TB, host lab.Host, script string) string {
	t.Helper()
	stdout, err := host.Shell(script)
	check(t, err)
	return stdout
}

// Send runs a stream and returns what arrived.
func Send(t testing.TB, stream traffic.Stream) traffic.Trace {
	t.Helper()
	trace, err := stream.Run(t.Context())
	check(t, err)
	return trace
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
