package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	bothWays = "upload = '10mbit'\ndownload = '10mbit'\n"
	// pacedClass lets a packet of streamPort leave every pacedGap.
	pacedClass = "[[class]]\nname = 'stream'\nrate = '200pps'\nbucket = '1000packets'\nmatch = [{ port = 9000 }]\n"
	pacedGap   = 5 * ms
	pacedLink  = bothWays + pacedClass
	// burstPackets is how many packets a check of the limit sends at once.
	burstPackets = 8
)

// attachLab is a lab in which weir attaches to the router's wan.
type attachLab struct {
	*routesLab
	// hooks is the line of configuration that chooses them, if any.
	hooks string
}

func newAttachLab(t *testing.T, script string) *attachLab {
	t.Helper()
	return &attachLab{routesLab: newRoutesLab(t, script)}
}

// withEachHook runs a test with the hooks that weir picks, tcx from Linux 6.6 on, and with clsact.
func withEachHook(t *testing.T, script string, test func(*testing.T, *attachLab)) {
	t.Helper()
	for name, hooks := range map[string]string{"default": "", "clsact": "hooks = 'clsact'\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAttachLab(t, script)
			a.hooks = hooks
			test(t, a)
		})
	}
}

func (a *attachLab) onWAN(config string) string { return "interface = 'wan'\n" + a.hooks + config }

func (a *attachLab) attach(config string) *lab.Daemon {
	a.t.Helper()
	return a.start(a.onWAN(config))
}

// despiteStalls repeats a measurement that a stall of the machine can spoil.
func despiteStalls(t *testing.T, measure func() error) {
	t.Helper()
	const attempts = 3
	var failures []error
	for range attempts {
		err := measure()
		if err == nil {
			return
		}
		t.Log(err)
		failures = append(failures, err)
	}
	t.Fatalf("all %d attempts failed: %v", attempts, errors.Join(failures...))
}

// path is a way across the router's wan.
type path struct {
	from, to lab.Host
	address  netip.Addr
	download bool
}

func (p path) String() string { return fmt.Sprintf("from %s to %s", p.from.Namespace, p.address) }

func (p path) stream(schedule traffic.Schedule) traffic.Stream {
	return traffic.Stream{From: p.from, To: p.to, Destination: netip.AddrPortFrom(p.address, streamPort), Schedule: schedule}
}

// forwarded lists upload and download for IPv4, and then for IPv6.
func (a *attachLab) forwarded() []path {
	return []path{
		{a.Client, a.Server, lab.Server4, false}, {a.Server, a.Client, lab.Client4, true},
		{a.Client, a.Server, lab.Server6, false}, {a.Server, a.Client, lab.Client6, true},
	}
}

// own is forwarded for the router's own traffic.
func (a *attachLab) own() []path {
	return []path{
		{a.Router, a.Server, lab.Server4, false}, {a.Server, a.Router, lab.RouterWAN4, true},
		{a.Router, a.Server, lab.Server6, false}, {a.Server, a.Router, lab.RouterWAN6, true},
	}
}

// tally counts packets in each direction.
type tally struct{ upload, download int64 }

func oneWay(download bool, packets int64) tally {
	if download {
		return tally{download: packets}
	}
	return tally{upload: packets}
}

// counted checks how many packets the class "stream" receives while send runs.
func (a *attachLab) counted(want tally, send func() error) error {
	a.t.Helper()
	read := func() tally {
		status := labtest.Status(a.t, a.daemon)
		return tally{status.Upload.Class("stream").ReceivedPackets, status.Download.Class("stream").ReceivedPackets}
	}
	before := read()
	if err := send(); err != nil {
		return err
	}
	after := read()
	if got := (tally{after.upload - before.upload, after.download - before.download}); got != want {
		return fmt.Errorf("the class received %+v, want %+v", got, want)
	}
	return nil
}

func (a *attachLab) wantCounted(want tally, send func() error) {
	a.t.Helper()
	despiteStalls(a.t, func() error { return a.counted(want, send) })
}

// burst sends packets of one size at once. All must arrive, in order, and no sooner than gap apart.
func (a *attachLab) burst(p path, size int, gap time.Duration) error {
	trace, err := p.stream(traffic.Burst(0, burstPackets, size)).Run(a.t.Context())
	if err != nil {
		return err
	}
	got := trace.Arrivals
	if trace.Lost() != 0 || got.Reordered() != 0 {
		return fmt.Errorf("%v: %d lost and %d reordered", p, trace.Lost(), got.Reordered())
	}
	if took := got[len(got)-1].Arrived.Sub(got[0].Sent); took < (burstPackets-1)*gap {
		return fmt.Errorf("%v: %d packets took only %v", p, burstPackets, took)
	}
	return nil
}

// limited checks that pacedClass holds on each path.
func (a *attachLab) limited(paths ...path) (err error) {
	for _, p := range paths {
		err = errors.Join(err, a.burst(p, 200, pacedGap))
	}
	return err
}

// wantShaped checks that pacedClass holds on each path, and counts each packet once, in its direction.
func (a *attachLab) wantShaped(paths ...path) {
	a.t.Helper()
	for _, p := range paths {
		a.wantCounted(oneWay(p.download, burstPackets), func() error { return a.limited(p) })
	}
}

// wantPassing checks that traffic arrives without entering pacedClass.
func (a *attachLab) wantPassing(paths ...path) {
	a.t.Helper()
	for _, p := range paths {
		a.wantCounted(tally{}, func() error { return a.burst(p, 200, 0) })
	}
}

// tcxLinks lists the tcx links on both sides of the wan; none on a kernel without tcx.
func (a *attachLab) tcxLinks() (links []link.ID) {
	a.t.Helper()
	must(a.t, a.Router.Do(func() error {
		wan, err := net.InterfaceByName("wan")
		if err != nil {
			return err
		}
		for _, side := range []ebpf.AttachType{ebpf.AttachTCXIngress, ebpf.AttachTCXEgress} {
			if result, err := link.QueryPrograms(link.QueryOptions{Target: wan.Index, Attach: side}); err == nil {
				for _, program := range result.Programs {
					id, _ := program.LinkID()
					links = append(links, id)
				}
			}
		}
		return nil
	}))
	return links
}

// filters lists the wan's qdiscs, tc filters and tcx links.
func (a *attachLab) filters() string {
	a.t.Helper()
	return a.onRouter("tc qdisc show dev wan; tc filter show dev wan ingress; tc filter show dev wan egress") + fmt.Sprint(a.tcxLinks())
}

// rememberState returns a check that links, filters, rules, routes and sysctls are as they are now.
func (a *attachLab) rememberState() (wantUnchanged func()) {
	a.t.Helper()
	settings := func() string {
		return a.filters() + a.onRouter("cd /proc/sys/net; grep -d skip -s . core/* ipv4/ip_* bridge/* 2>/dev/null || true")
	}
	state, before := a.state(), settings()
	return func() {
		a.t.Helper()
		a.wantState(state)
		if after := settings(); after != before {
			a.t.Errorf("filters and settings were\n%s\nand are\n%s", before, after)
		}
	}
}

func (a *attachLab) logLines() int { return strings.Count(a.daemon.Stderr(), "\n") }

func (a *attachLab) awaitLog(text string) {
	a.t.Helper()
	must(a.t, a.daemon.Await(func() error {
		if !strings.Contains(a.daemon.Stderr(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	}))
}

// bridge makes lan and wan the ports of a bridge, and returns the paths across it.
func (a *attachLab) bridge() []path {
	a.t.Helper()
	a.onRouter(`ip link add br0 type bridge mcast_snooping 0; ip link set lan master br0; ip link set wan master br0; ip link set br0 up`)
	labtest.Shell(a.t, a.Client, "ip address add 192.0.2.2/24 dev eth0; ip address add fd00:9::2/64 dev eth0 nodad")
	labtest.Shell(a.t, a.Modem, "ip address add 192.0.2.1/24 dev lan; ip address add fd00:9::1/64 dev lan nodad")
	return []path{
		{a.Client, a.Modem, netip.MustParseAddr("192.0.2.1"), false}, {a.Modem, a.Client, netip.MustParseAddr("192.0.2.2"), true},
		{a.Client, a.Modem, netip.MustParseAddr("fd00:9::1"), false}, {a.Modem, a.Client, netip.MustParseAddr("fd00:9::2"), true},
	}
}
