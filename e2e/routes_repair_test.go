package e2e_test

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

// routesOwnRule makes weir add its second rule too.
const routesOwnRule = "ip rule add fwmark 9 lookup 9\n"

func (r *routesLab) signal(signal os.Signal) {
	r.t.Helper()
	if err := r.daemon.Signal(signal); err != nil {
		r.t.Fatal(err)
	}
}

// wantServerReached checks traffic without asking the daemon.
func (r *routesLab) wantServerReached() {
	r.t.Helper()
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		if err := r.ping(r.Client, server); err != nil {
			r.t.Errorf("traffic does not flow unshaped: %v", err)
		}
	}
}

// wantOneLineSince waits for the line about a repair, and checks that traffic
// is shaped and that there is no other line.
func (r *routesLab) wantOneLineSince(log string, shaped func()) {
	r.t.Helper()
	added := func() string { return strings.TrimPrefix(r.daemon.Stderr(), log) }
	if err := r.daemon.Await(func() error {
		if !strings.Contains(added(), "brought up to date") {
			return fmt.Errorf("no repair in the log: %q", added())
		}
		return nil
	}); err != nil {
		r.t.Fatal(err)
	}
	shaped()
	if strings.Count(added(), "\n") != 1 {
		r.t.Errorf("want one line in the log, got:\n%s", added())
	}
}

func TestRoutesOutliveTheirDevice(t *testing.T) {
	for name, damage := range map[string]string{
		"set down":               "ip link set weir0 down",
		"deleted":                "ip link del weir0",
		"deleted and name taken": "ip link del weir0; ip link add weir0 type bridge",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoutesLab(t, routesStrictFilter+routesOwnRule)
			before := r.state()
			r.start(routesToServer)
			r.wantServerShaped()
			const ownState = "ip rule | grep -c weir; nft list tables | grep -c weir"
			log, counts := r.daemon.Stderr(), r.onRouter(ownState)

			// Held still, the daemon cannot be what lets the traffic through.
			r.signal(syscall.SIGSTOP)
			r.onRouter(damage)
			r.wantServerReached()
			r.signal(syscall.SIGCONT)

			r.wantOneLineSince(log, r.wantServerShaped)
			if now := r.onRouter(ownState); now != counts {
				t.Errorf("rules and tables number %q, and were %q", now, counts)
			}
			r.wantRefusal(routesToServer, "another weir")
			r.stop(r.daemon)
			r.onRouter("ip link del weir0 || true")
			r.wantState(before)
		})
	}
}

func TestRoutesYieldToADaemonThatStartedWhileTheDeviceWasDown(t *testing.T) {
	r := newRoutesLab(t, "")
	first := r.start(routesToServer)
	r.signal(syscall.SIGSTOP)
	r.onRouter("ip link set weir0 down")
	second := r.start(routesToServer)
	r.daemon = first
	r.signal(syscall.SIGCONT)
	status := labtest.Binary(t) + " status --socket " + first.Socket
	r.await(status, "state: waiting", "another weir")
	r.wantServerReached()
	r.stop(second)
	r.await(status, "state: shaping")
	r.wantServerShaped()
}

func TestRoutesFollowAnInterfaceThatIsMadeAgain(t *testing.T) {
	r := newRoutesLab(t, routesStrictFilter)
	far := netip.MustParseAddr("192.0.2.1")
	plug := func() {
		r.onRouter("ip link add line type veth peer name line netns " + r.Modem.Namespace)
		labtest.Shell(t, r.Modem, "ip address add 192.0.2.1/24 dev line; ip link set line up")
		r.onRouter("ip address add 192.0.2.2/24 dev line; ip link set line up")
	}
	plug()
	r.start(routesTo("192.0.2.0/24"))
	r.wantPing(true, r.Router, far)
	log := r.daemon.Stderr()

	// With no way left, the steering shrinks.
	r.onRouter("ip route del default; ip link del line")
	r.await("ip route get 192.0.2.1", "unreachable")
	plug()
	r.wantOneLineSince(log, func() {
		r.await("ip route get 192.0.2.1", "dev weir", "src 192.0.2.2 ")
		r.wantPing(true, r.Router, far)
	})
	r.stop(r.daemon)
	r.await("cat /proc/sys/net/ipv4/conf/line/rp_filter", r.onRouter("cat /proc/sys/net/ipv4/conf/default/rp_filter"))
}

func TestRoutesFailOpenAndCleanupRemovesTheRest(t *testing.T) {
	// Go takes SIGABRT as it does a panic: it prints the stacks and runs no deferred call.
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT} {
		t.Run(signal.String(), func(t *testing.T) {
			r := newRoutesLab(t, routesStrictFilter+routesOwnRule)
			cleanup := labtest.Binary(t) + " cleanup"
			before := r.state()
			r.start(routesToServer)
			r.onRouter(cleanup)
			r.wantServerShaped()

			r.signal(signal)
			if r.daemon.Wait() == nil {
				t.Fatal("weir stopped cleanly")
			}
			r.wantServerReached()
			if r.state() == before {
				t.Fatal("nothing is left to clean up")
			}
			r.onRouter(cleanup)
			r.wantState(before)
		})
	}
}
