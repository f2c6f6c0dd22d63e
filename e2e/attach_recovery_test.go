package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf/link"
)

const recoveryTime = 2 * time.Second

// wantRecovery checks that the limit holds again within recoveryTime of the end of an upset,
// which gets one log line.
func (a *attachLab) wantRecovery(upset func()) {
	a.t.Helper()
	despiteStalls(a.t, func() error {
		lines := a.logLines()
		upset()
		ended := time.Now()
		var took time.Duration
		must(a.t, a.daemon.Await(func() error {
			if a.logLines() == lines {
				return errors.New("nothing is logged")
			}
			took = time.Since(ended)
			return a.limited(a.forwarded()[1:3]...)
		}))
		if logged := a.logLines() - lines; logged != 1 || took > recoveryTime {
			return fmt.Errorf("the limit held after %v, with %d log lines", took, logged)
		}
		return nil
	})
}

// awaitWaiting waits until the status says why the wan is not shaped, and exits with 1.
func (a *attachLab) awaitWaiting(reason string) {
	a.t.Helper()
	must(a.t, a.daemon.Await(func() error {
		stdout, err := a.daemon.Ask("status")
		var exit *exec.ExitError
		if text := fmt.Sprint(stdout, err); !errors.As(err, &exit) || exit.ExitCode() != 1 || !strings.Contains(text, "waiting") || !strings.Contains(text, reason) {
			return fmt.Errorf("the status is %q", text)
		}
		return nil
	}))
}

func TestAttachWaitsForItsInterface(t *testing.T) {
	t.Parallel()
	withEachHook(t, "ip link delete wan", func(t *testing.T, a *attachLab) {
		var err error
		a.daemon, err = a.LaunchWeir(a.Router, a.onWAN(pacedLink))
		must(t, err)
		a.awaitLog("waiting")
		a.wantRecovery(func() {
			a.onRouter("ip link delete wan 2>/dev/null || true")
			a.awaitWaiting("no such interface")
			must(t, a.Plug())
		})
		a.wantShaped(a.forwarded()...)
	})
}

func TestAttachOutlastsTwentyReconnectsAndLeaksNothing(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		daemon := a.attach(pacedLink)
		a.awaitLog("shaping")
		a.wantShaped(a.forwarded()...)
		descriptors := func() int {
			entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", daemon.PID()))
			must(t, err)
			return len(entries)
		}
		before := descriptors()
		for range 20 {
			a.wantRecovery(func() {
				a.onRouter("ip link delete wan")
				must(t, a.Plug())
			})
		}
		a.wantShaped(a.forwarded()...)
		// A few come and go, with each status and each look at the interface.
		if after := descriptors(); after > before+5 {
			t.Errorf("the daemon had %d descriptors, and has %d", before, after)
		}
	})
}

func TestAttachRecoversFromEachUpsetWithOneLogLine(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		a.attach(pacedLink)
		a.awaitLog("shaping")
		a.wantRecovery(func() {
			a.onRouter("ip link set wan down")
			a.awaitWaiting("down")
			must(t, a.Plug())
		})
		// A PPP interface is made, and gets its MTU and comes up a while later.
		a.wantRecovery(func() {
			a.onRouter("ip link delete wan; ip link add wan address 02:00:00:00:00:67 type veth peer name lan index 104 address 02:00:00:00:00:68 netns " + a.Modem.Namespace)
			a.awaitWaiting("down")
			a.onRouter("ip link set wan mtu 1492")
			must(t, a.Plug())
		})
		mtu := 1492
		a.wantRecovery(func() {
			mtu--
			a.onRouter(fmt.Sprint("ip link set wan mtu ", mtu))
		})
		a.wantRecovery(a.removeHooks)
		a.wantShaped(a.forwarded()...)
	})
}

func (a *attachLab) removeHooks() {
	a.t.Helper()
	links := a.tcxLinks()
	if len(links) == 0 {
		a.onRouter("tc qdisc delete dev wan clsact")
	}
	for _, id := range links {
		hook, err := link.NewFromID(id)
		must(a.t, err)
		must(a.t, errors.Join(hook.Detach(), hook.Close()))
	}
}
