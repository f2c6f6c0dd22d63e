package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// faultLink leaks one 1000-byte packet in 2 ms.
const faultLink = "interface = 'wan'\nupload = '100mbit'\n[[class]]\nname = 'stream'\nrate = '4mbit'\nbucket = '1MB'\nmatch = [{ proto = 'udp' }]"

// startThrough starts weir by a shell command in which "$@" stands for it.
func startThrough(t *testing.T, l *lab.Lab, command string) *lab.Daemon {
	t.Helper()
	daemon, err := l.StartWeirThrough(l.Router, command, faultLink)
	must(t, err)
	return daemon
}

// wantCalm checks for the three things in which no fault may end: an outage, a
// burst and a busy loop. The fault strikes while a backlog drains.
func wantCalm(t *testing.T, l *lab.Lab, daemon *lab.Daemon, fault func()) {
	t.Helper()
	const packets, gap, window = 300, 2 * ms, 50
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, packets, 1000))
	stream.Linger = 10 * time.Second
	received := labtest.Status(t, daemon).Upload.Class("stream").ReceivedPackets
	arrived := sendInBackground(t, stream)
	awaitReceived(t, daemon, received+packets)
	fault()
	trace := arrived()
	wantAllInOrder(t, trace)
	for i := window; i < len(trace.Arrivals); i++ {
		// 10 ms of lateness are repaid; as much again is for the way to the receiver.
		if took := trace.Arrivals[i].Arrived.Sub(trace.Arrivals[i-window].Arrived); took < window*gap-20*ms {
			t.Fatalf("%d packets came in %v", window, took)
		}
	}
	wantIdle(t, daemon)
}

func wantIdle(t *testing.T, daemon *lab.Daemon) {
	t.Helper()
	before, err := daemon.Usage()
	must(t, err)
	time.Sleep(500 * ms)
	after, err := daemon.Usage()
	if must(t, err); after.CPU-before.CPU > 100*ms {
		t.Errorf("idle for 500 ms, weir used %v", after.CPU-before.CPU)
	}
}

func TestAPoorMachineStillShapes(t *testing.T) {
	for name, command := range map[string]string{
		"one core":              `exec taskset --cpu-list "$(taskset -cp $$ | grep -o '[0-9]*$')" "$@"`,
		"no real-time priority": `ulimit -r 0; exec setpriv --bounding-set -sys_nice "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			l := labtest.Up(t)
			daemon := startThrough(t, l, command)
			wantCalm(t, l, daemon, func() {})
			if warned := strings.Contains(daemon.Stderr(), "no real-time priority"); name == "no real-time priority" && !warned {
				t.Errorf("the log has no warning: %s", daemon.Stderr())
			}
		})
	}
}

func TestAPauseAsInSuspendEndsInNoBurst(t *testing.T) {
	l := labtest.Up(t)
	daemon := startThrough(t, l, `exec "$@"`)
	wantCalm(t, l, daemon, func() {
		must(t, daemon.Signal(syscall.SIGSTOP))
		time.Sleep(1500 * ms)
		must(t, daemon.Signal(syscall.SIGCONT))
	})
}

func TestALogThatBlocksHoldsNothingUp(t *testing.T) {
	l := labtest.Up(t)
	pipe := filepath.Join(l.Dir, "log")
	must(t, syscall.Mkfifo(pipe, 0o600))
	reader, err := syscall.Open(pipe, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	defer syscall.Close(reader)
	for err == nil {
		_, err = syscall.Write(reader, []byte{0})
	}
	daemon := startThrough(t, l, `exec "$@" 2>`+pipe)
	wantCalm(t, l, daemon, func() {
		for range 5 {
			_, err := daemon.Ask("reload")
			must(t, err)
		}
	})
	must(t, daemon.Stop())
}

// BPF reads the machine's clock, from which that of a time namespace differs.
func TestTheLeaseHoldsInATimeNamespace(t *testing.T) {
	if _, err := os.Stat("/proc/self/timens_offsets"); err != nil {
		labtest.Skip(t, "needs time namespaces")
	}
	for _, offset := range []int{-5, 3600} {
		l := labtest.Up(t)
		daemon := startThrough(t, l, fmt.Sprintf(`exec unshare --time --monotonic=%d "$@"`, offset))
		wantCalm(t, l, daemon, func() {})
		must(t, daemon.Signal(syscall.SIGSTOP))
		time.Sleep(300 * ms)
		wantAllInOrder(t, labtest.Send(t, traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, 10, 100))))
	}
}

func TestWriteErrorsAreCountedAndEndInNoBusyLoop(t *testing.T) {
	l := labtest.Up(t)
	daemon := startThrough(t, l, `exec "$@"`)
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, 900, 1000))
	stream.Abandon = true
	labtest.Send(t, stream)
	must(t, daemon.Await(func() error {
		if labtest.Shell(t, l.Router, "ip link set weir0 down; sleep 0.05"); labtest.Status(t, daemon).Upload.WriteErrors == 0 {
			labtest.Send(t, stream)
			return errors.New("no write has failed")
		}
		return nil
	}))
	must(t, daemon.Await(func() error {
		if queued := labtest.Status(t, daemon).Upload.Class("stream").QueuedPackets; queued > 0 {
			return fmt.Errorf("%d packets wait", queued)
		}
		return nil
	}))
	wantIdle(t, daemon)
	wantCalm(t, l, daemon, func() {})
}

func TestAStopEndsEvenIfALoopHangs(t *testing.T) {
	l := labtest.Up(t)
	daemon := startThrough(t, l, `exec "$@"`)
	resume, err := daemon.HangThread("weir-upload")
	must(t, err)
	must(t, daemon.Signal(syscall.SIGTERM))
	must(t, daemon.Await(func() error {
		if !strings.Contains(daemon.Stderr(), "did not stop") {
			return errors.New("it still waits")
		}
		return nil
	}))
	time.Sleep(300 * ms)
	resume() // a traced thread is gone only once its tracer lets go
	if daemon.Wait() == nil {
		t.Error("the exit status is 0")
	}
}

func TestALongWaitForADepartureIsSlept(t *testing.T) {
	t.Parallel()
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, uploadOf("1mbit")+"[[class]]\nname = 'stream'\nrate = '1kbit'\nbucket = '1MB'\nmatch = [{ proto = 'udp' }]")
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, 3, 1000)) // 8 s apart
	stream.Abandon = true
	labtest.Send(t, stream)
	awaitReceived(t, daemon, 3)
	// Unlike processor time, this does not shrink on a crowded machine.
	busy := func() time.Duration {
		var status struct {
			Upload struct {
				BusyUS int64 `json:"busy_us"`
			}
		}
		text, err := daemon.Ask("status", "--json")
		must(t, errors.Join(err, json.Unmarshal([]byte(text), &status)))
		return time.Duration(status.Upload.BusyUS) * time.Microsecond
	}
	before := busy()
	time.Sleep(1500 * ms)
	if spent := busy() - before; spent <= 0 || spent > time.Second {
		t.Errorf("the loop was awake for %v of a wait of 1.5 s", spent)
	}
}
