package e2e_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	failOpenTime = 300 * ms
	// weirDevices is a shell word for the names of weir's devices.
	weirDevices = "$(ls /sys/class/net | grep ^weir)"
)

// openAfter checks that nothing is lost, either way, from failOpenTime after a fault that has
// just happened.
func (a *attachLab) openAfter(fault time.Time) error {
	paths, ticks := a.forwarded(), traffic.Constant(80*traffic.Kbit, 2*failOpenTime, 100)
	traces, err := traffic.RunAll(a.t.Context(), paths[0].stream(ticks), paths[3].stream(ticks))
	for _, trace := range traces {
		// The outage ends with the first of the packets that arrived without a gap up to the last.
		end, number := time.Time{}, trace.Sent-1
		for i := len(trace.Arrivals) - 1; i >= 0; i-- {
			if arrival := trace.Arrivals[i]; arrival.Number == number {
				end, number = arrival.Arrived, number-1
			}
		}
		if end.IsZero() {
			err = errors.Join(err, errors.New("traffic did not come back"))
		} else if number >= 0 && end.Sub(fault) > failOpenTime {
			err = errors.Join(err, fmt.Errorf("traffic came back after %v", end.Sub(fault)))
		}
	}
	return err
}

func (a *attachLab) awaitLimit() {
	a.t.Helper()
	must(a.t, a.daemon.Await(func() error { return a.limited(a.forwarded()[:2]...) }))
}

func TestAttachFailsOpenWhenTheDaemonDiesAndARestartClearsUp(t *testing.T) {
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		wantUnchanged := a.rememberState()
		// Go treats SIGABRT like a panic.
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT} {
			despiteStalls(t, func() error {
				daemon := a.attach(pacedLink)
				a.wantShaped(a.forwarded()[:2]...)
				must(t, daemon.Signal(signal))
				err := a.openAfter(time.Now())
				if daemon.Wait() == nil {
					t.Fatalf("weir ended cleanly on %v", signal)
				}
				return err
			})
		}
		a.hooks = "" // what one kind of hook left, the other clears too
		must(t, a.attach("upload = '10mbit'").Stop())
		wantUnchanged()
	})
}

func (a *attachLab) cleanUp() {
	a.t.Helper()
	a.onRouter(fmt.Sprintf("%q cleanup", labtest.Binary(a.t)))
}

func TestAttachCleanupClearsWhatAKilledDaemonLeftAndSparesALiveOne(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		wantUnchanged := a.rememberState()
		a.attach(pacedLink)
		filters := a.filters()
		a.cleanUp()
		a.wantShaped(a.forwarded()[:2]...)
		if now := a.filters(); now != filters {
			t.Errorf("the live daemon's hooks were\n%s\nand are\n%s", filters, now)
		}
		a.kill()
		a.cleanUp()
		wantUnchanged()
	})
}

func TestAttachFailsOpenWhileTheDaemonStandsStillAndResumes(t *testing.T) {
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		daemon := a.attach(pacedLink)
		hang := func(thread string) func() func() {
			return func() func() {
				resume, err := daemon.HangThread(thread)
				must(t, err)
				t.Cleanup(resume)
				return resume
			}
		}
		suspend := func() func() {
			must(t, daemon.Signal(syscall.SIGSTOP))
			return func() { must(t, daemon.Signal(syscall.SIGCONT)) }
		}
		for _, halt := range []func() (resume func()){suspend, hang("weir-upload"), hang("weir-download")} {
			despiteStalls(t, func() error {
				resume := halt()
				err := a.openAfter(time.Now())
				resume()
				a.awaitLimit()
				return err
			})
			a.wantShaped(a.forwarded()[2:]...)
		}
	})
}

func TestRoutesEndTheProcessWhenItsLoopHangs(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	daemon := a.start(routesToServer)
	resume, err := daemon.HangThread("weir-upload")
	must(t, err)
	defer resume()
	a.await("echo devices: "+weirDevices+".", "devices: .")
	must(t, a.burst(a.forwarded()[0], 200, 0))
	resume()
	// If the collector waits for the thread, nothing in the process can run.
	if err := daemon.Wait(); err == nil || !strings.Contains(err.Error(), "hung") && !strings.Contains(err.Error(), "killed") {
		t.Errorf("weir ended with %v", err)
	}
}

func TestAttachFailsOpenWhenItsDevicesGoDownOrAway(t *testing.T) {
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		a.attach(pacedLink)
		for _, command := range []string{"link set $d down", "link delete $d"} {
			despiteStalls(t, func() error {
				a.onRouter("for d in " + weirDevices + "; do echo " + command + "; done | ip -batch -")
				err := a.openAfter(time.Now())
				a.awaitLimit()
				return err
			})
			a.wantShaped(a.forwarded()[2:]...)
		}
		a.wantSecondDaemonRefused()
	})
}

func TestAttachStopsWithoutLosingOrReorderingAPacket(t *testing.T) {
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		wantUnchanged := a.rememberState()
		daemon := a.attach(pacedLink)
		// At 500 packets a second a backlog builds up in the class, well below the link's rate.
		schedule := traffic.Constant(400*traffic.Kbit, 2*time.Second, 100)
		var results []func() traffic.Trace
		for _, p := range a.forwarded()[1:3] {
			results = append(results, sendInBackground(t, p.stream(schedule)))
		}
		must(t, daemon.Await(func() error {
			status := labtest.Status(t, daemon)
			if min(status.Upload.Class("stream").QueuedPackets, status.Download.Class("stream").QueuedPackets) < 50 {
				return errors.New("no backlog")
			}
			return nil
		}))
		must(t, daemon.Stop())
		for _, result := range results {
			wantAllInOrder(t, result())
		}
		// Deleting a clsact qdisc would have cost packets, so that is left until now.
		a.cleanUp()
		wantUnchanged()
	})
}

// wantSecondDaemonRefused checks that another daemon changes nothing, and the first shapes on.
func (a *attachLab) wantSecondDaemonRefused() {
	a.t.Helper()
	a.wantRefusal(a.onWAN(bothWays), "another weir", "wan")
	a.wantShaped(a.forwarded()[:2]...)
}

func TestAttachRefusesASecondDaemonUnderAnyNameOfTheInterface(t *testing.T) {
	t.Parallel()
	withEachHook(t, "ip link property add dev wan altname uplink", func(_ *testing.T, a *attachLab) {
		a.attach(pacedLink)
		a.wantRefusal("interface = 'uplink'\n"+a.hooks+bothWays, "another weir")
		a.wantSecondDaemonRefused()
	})
}

func TestAttachWithClsactRefusesAnOldIngressQdisc(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "tc qdisc add dev wan ingress")
	wantUnchanged := a.rememberState()
	a.wantRefusal(a.onWAN("hooks = 'clsact'\n"+bothWays), "ingress", "tc qdisc del")
	wantUnchanged()
}

func TestAttachWithoutBPFPointsToRoutes(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "setpriv")
	a := newAttachLab(t, "")
	wantUnchanged := a.rememberState()
	process, err := a.Start(a.Router, "setpriv", "--bounding-set=-all,+net_admin", "--inh-caps=-all",
		labtest.Binary(t), "run", "--interface", "wan", "--upload", "1mbit", "--socket", a.Dir+"/control.sock")
	must(t, err)
	var exit *exec.ExitError
	if err := process.Wait(); !errors.As(err, &exit) || exit.ExitCode() != 1 {
		t.Fatalf("weir ended with %v, want exit status 1", err)
	}
	if message := process.Stderr(); strings.Count(message, "\n") != 1 || !strings.Contains(message, "BPF") || !strings.Contains(message, "--route") {
		t.Errorf("weir said %q", message)
	}
	wantUnchanged()
}
