package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

const (
	unitPath = "../packaging/weir@.service"
	// watchdogTimeout stands in for the unit's, which is too long to wait for.
	watchdogTimeout = 400 * ms
)

// unitSetting returns the words of a setting of the shipped unit.
func unitSetting(t *testing.T, name string) []string {
	t.Helper()
	file, err := os.Open(unitPath)
	must(t, err)
	defer file.Close()
	options, err := unit.DeserializeOptions(file)
	must(t, err)
	i := slices.IndexFunc(options, func(o *unit.UnitOption) bool { return o.Name == name })
	if i < 0 {
		t.Fatalf("the unit has no %s", name)
	}
	return strings.Fields(options[i].Value)
}

// instance plays systemd's part for one instance of the unit: it runs the unit's commands on the
// router, with the unit's environment and capabilities, and listens to the daemon.
type instance struct {
	*attachLab
	name         string
	capabilities []string
	notices      *net.UnixConn
}

func newInstance(a *attachLab, name, config string) *instance {
	a.t.Helper()
	labtest.Need(a.t, "setpriv")
	notices, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(a.Dir, name+".notify")})
	must(a.t, err)
	s := &instance{attachLab: a, name: name, capabilities: unitSetting(a.t, "CapabilityBoundingSet"), notices: notices}
	s.write(config)
	a.t.Cleanup(func() { notices.Close() })
	return s
}

func (s *instance) write(config string) {
	s.t.Helper()
	must(s.t, os.WriteFile(filepath.Join(s.Dir, s.name+".toml"), []byte(config), 0o600))
}

// launch starts one of the unit's commands, such as ExecStart.
func (s *instance) launch(setting string) *lab.Process {
	s.t.Helper()
	bounds := strings.ReplaceAll(strings.ToLower("-all,"+strings.Join(s.capabilities, ",")), "cap_", "+")
	args := append(unitSetting(s.t, "Environment"), "NOTIFY_SOCKET="+s.notices.LocalAddr().String(),
		fmt.Sprint("WATCHDOG_USEC=", watchdogTimeout.Microseconds()),
		"prlimit", "--core="+unitSetting(s.t, "LimitCORE")[0], "--rtprio=0",
		"setpriv", "--no-new-privs", "--inh-caps=-all", "--bounding-set="+bounds)
	places := strings.NewReplacer("/usr/bin/weir", labtest.Binary(s.t), "/etc/weir", s.Dir, "%i", s.name)
	for _, word := range unitSetting(s.t, setting) {
		args = append(args, places.Replace(word))
	}
	process, err := s.Start(s.Router, "env", args...)
	must(s.t, err)
	s.t.Cleanup(func() {
		// A daemon that is killed with the lab would leave its socket in /run/weir.
		s.stopListening()
		_ = process.Stop()
		if s.t.Failed() {
			s.t.Logf("%s: %s", setting, process.Stderr())
		}
	})
	return process
}

func (s *instance) startReady() *lab.Process {
	s.t.Helper()
	daemon := s.launch("ExecStart")
	s.wantNotice("READY=1")
	return daemon
}

// hears reports whether a notice comes within a time, and skips all others.
func (s *instance) hears(notice string, within time.Duration) bool {
	must(s.t, s.notices.SetReadDeadline(time.Now().Add(within)))
	for message := make([]byte, 4096); ; {
		n, err := s.notices.Read(message)
		if err != nil {
			return false
		}
		if slices.Contains(strings.Split(string(message[:n]), "\n"), notice) {
			return true
		}
	}
}

func (s *instance) wantNotice(notice string) {
	s.t.Helper()
	if !s.hears(notice, routesPatience) {
		s.t.Fatalf("no %s from %s", notice, s.name)
	}
}

// stopListening keeps the daemon from blocking on a socket that nobody empties.
func (s *instance) stopListening() { s.notices.Close() }

func (s *instance) client(args ...string) (string, error) {
	return s.Router.Run(labtest.Binary(s.t), args...)
}

// realTimeThread waits until a thread of the daemon has real-time priority: that of a packet loop.
func realTimeThread(t *testing.T, daemon *lab.Process) (id int) {
	t.Helper()
	must(t, daemon.Await(func() error {
		threads, err := procfs.AllThreads(daemon.PID())
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && stat.Policy == unix.SCHED_FIFO {
				id = thread.PID
				return nil
			}
		}
		return errors.Join(err, errors.New("no thread has real-time priority"))
	}))
	return id
}

func wantExitStatus(t *testing.T, process *lab.Process, status string) {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](process.Wait()); !ok || fmt.Sprint(exit.ExitCode()) != status {
		t.Errorf("ended with %v, want exit status %s", process.Wait(), status)
	}
}

func TestServiceUnitPassesSystemdsOwnCheck(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "systemd-analyze")
	text, err := os.ReadFile(unitPath)
	must(t, err)
	path := filepath.Join(t.TempDir(), "weir@wan.service")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "/usr/bin/weir", labtest.Binary(t))), 0o600))
	// An unknown setting gets a warning, and no exit status.
	if output, err := exec.Command("systemd-analyze", "verify", "--man=no", path).CombinedOutput(); err != nil || strings.Contains(string(output), "weir@") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestServiceShapesWithOnlyItsCapabilities(t *testing.T) {
	t.Parallel()
	// Behind NAT, only the connection tracker knows these addresses.
	const class = "[[class]]\nname = 'stream'\nrate = '200pps'\nbucket = '1000packets'\nmatch = [{ local = ['192.168.1.0/24', 'fd00:1::/64'], port = 9000 }]\n"
	for name, config := range map[string]string{
		"tcx":    "interface = 'wan'\n" + bothWays,
		"clsact": "interface = 'wan'\nhooks = 'clsact'\n" + bothWays,
		"routes": routesToServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			firewall := homeFirewall
			if name == "routes" {
				firewall = "" // routes refuse to go round a NAT
			}
			a := newAttachLab(t, firewall)
			wantUnchanged := a.rememberState()
			s := newInstance(a, "wan", config+class)
			daemon := s.startReady()
			s.stopListening()
			realTimeThread(t, daemon)
			paths := a.forwarded()
			if name == "routes" {
				paths = slices.DeleteFunc(paths, func(p path) bool { return p.download })
			}
			despiteStalls(t, func() error { return a.limited(paths...) })

			must(t, daemon.Signal(os.Kill))
			wantExitStatus(t, daemon, "-1")
			must(t, s.launch("ExecStopPost").Wait())
			wantUnchanged()
		})
	}
}

func TestServiceNeedsEachOfItsCapabilities(t *testing.T) {
	t.Parallel()
	for _, capability := range unitSetting(t, "CapabilityBoundingSet") {
		if capability == "CAP_PERFMON" {
			continue // recent kernels do without; the stock one needs it
		}
		t.Run(capability, func(t *testing.T) {
			t.Parallel()
			config := "interface = 'wan'\n" + bothWays
			if capability == "CAP_NET_RAW" {
				config = routesToServer
			}
			s := newInstance(newAttachLab(t, ""), "wan", config)
			s.capabilities = slices.DeleteFunc(s.capabilities, func(c string) bool { return c == capability })
			daemon := s.launch("ExecStart")
			if capability != "CAP_SYS_NICE" {
				wantExitStatus(t, daemon, "1")
				return
			}
			s.wantNotice("READY=1")
			s.stopListening()
			s.daemon = &lab.Daemon{Process: daemon}
			s.awaitLog("no real-time priority")
		})
	}
}

func TestServiceFeedsTheWatchdogOnlyWhileItsLoopRuns(t *testing.T) {
	t.Parallel()
	s := newInstance(newAttachLab(t, ""), "wan", "interface = 'wan'\n"+bothWays)
	daemon := s.startReady()
	s.wantNotice("WATCHDOG=1")
	s.wantNotice("WATCHDOG=1")

	thaw := freezeThread(t, realTimeThread(t, daemon))
	// Notices that are on their way may still come.
	for fed := 0; s.hears("WATCHDOG=1", 2*watchdogTimeout); fed++ {
		if fed > 20 {
			t.Error("the watchdog is fed while a loop stands still")
			break
		}
	}
	thaw()
	s.wantNotice("WATCHDOG=1")

	must(t, daemon.Signal(syscall.SIGTERM))
	s.wantNotice("STOPPING=1")
	must(t, daemon.Wait())
}

// freezeThread stops one thread, as a debugger does, and leaves the rest of its process running.
func freezeThread(t *testing.T, id int) (thaw func()) {
	t.Helper()
	result, thawed := make(chan error), make(chan struct{})
	go func() {
		// Only the thread that seized another may release it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := errors.Join(unix.PtraceSeize(id), unix.PtraceInterrupt(id))
		if err == nil {
			_, err = unix.Wait4(id, nil, unix.WALL, nil)
		}
		result <- err
		if err == nil {
			<-thawed
			result <- unix.PtraceDetach(id)
		}
	}()
	must(t, <-result)
	return func() {
		close(thawed)
		must(t, <-result)
	}
}

func TestServiceIsRestartedAfterACrashButNotForABadFile(t *testing.T) {
	t.Parallel()
	s := newInstance(newAttachLab(t, ""), "wan", "interface = 'wan'\n"+bothWays)
	daemon := s.startReady()
	must(t, daemon.Signal(syscall.SIGABRT)) // what the watchdog sends
	wantExitStatus(t, daemon, "-1")         // which is a death by signal
	must(t, s.launch("ExecStopPost").Wait())

	s.write("upload = 'fast'\n")
	wantExitStatus(t, s.launch("ExecStart"), unitSetting(t, "RestartPreventExitStatus")[0])
}

func TestServiceIsReadyWhileItWaitsForItsInterface(t *testing.T) {
	t.Parallel()
	s := newInstance(newAttachLab(t, ""), "dsl", "interface = 'ppp0'\n"+bothWays)
	s.startReady()
	s.wantNotice("WATCHDOG=1")
	s.wantNotice("WATCHDOG=1")
}

func TestServiceInstancesReloadAndStopOneAtATime(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	outer := newInstance(a, "outer", "interface = 'wan'\nupload = '1mbit'\n")
	inner := newInstance(a, "inner", "interface = 'lan'\nupload = '2mbit'\n")
	wantRate := func(bitsPerSecond string, flags ...string) {
		t.Helper()
		status, err := outer.client(append([]string{"status", "--json"}, flags...)...)
		if err != nil || !strings.Contains(strings.Join(strings.Fields(status), ""), `"rate_bps":`+bitsPerSecond+",") {
			t.Fatalf("status %v: %v; want %s bit/s in %s", flags, err, bitsPerSecond, status)
		}
	}
	outer.startReady()
	other := inner.startReady()
	inner.stopListening()

	outer.write("interface = 'wan'\nupload = '3mbit'\n")
	reload := outer.launch("ExecReload")
	outer.wantNotice("RELOADING=1")
	outer.wantNotice("READY=1")
	outer.stopListening()
	must(t, reload.Wait())
	wantRate("3000000", "--instance", "outer")
	wantRate("2000000", "--instance", "inner")

	outer.write("interface = 'wan'\nupload = 'fast'\n")
	wantExitStatus(t, outer.launch("ExecReload"), "2")

	must(t, other.Stop())
	must(t, inner.launch("ExecStopPost").Wait())
	wantRate("3000000")
}
