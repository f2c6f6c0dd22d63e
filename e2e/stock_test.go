//go:build stockkernel

// These tests need Debian 12's kernel; scripts/test-stock-kernel runs them there.

package e2e_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	// stockRate is far below what an emulated machine forwards.
	stockRate      = 2 * traffic.Mbit
	stockFileBytes = 100_000
)

var (
	stockServers = map[string]netip.Addr{"-4": lab.Server4, "-6": lab.Server6}
	stockClients = map[string]netip.Addr{"-4": lab.Client4, "-6": lab.Client6}
)

// stockConfig has a bucket that holds all that a test sends.
func stockConfig(name string) string {
	return fmt.Sprintf(`interface = %q
		upload = "10mbit"
		download = "10mbit"
		class = [{ name = "test", rate = "%.0fbit", bucket = "1MB", match = [{ proto = ["tcp", "udp"] }] }]`, name, float64(stockRate))
}

// stockPath is one direction of one family.
type stockPath struct {
	traffic.Bulk
	download bool
}

func stockPaths(r *routesLab) (paths []stockPath) {
	for _, family := range []string{"-4", "-6"} {
		paths = append(paths,
			stockPath{traffic.Bulk{From: r.Client, To: r.Server, Destination: netip.AddrPortFrom(stockServers[family], 0)}, false},
			stockPath{traffic.Bulk{From: r.Server, To: r.Client, Destination: netip.AddrPortFrom(stockClients[family], 0)}, true})
	}
	return paths
}

// shapedBytes returns how much passed through the class on this path while send ran.
func (p stockPath) shapedBytes(r *routesLab, send func()) int64 {
	read := func() int64 {
		status := labtest.Status(r.t, r.daemon)
		if p.download {
			return status.Download.Class("test").ReceivedBytes
		}
		return status.Upload.Class("test").ReceivedBytes
	}
	before := read()
	send()
	return read() - before
}

// shapesFile sends a file, which must arrive intact, and reports whether most of it was shaped.
func (p stockPath) shapesFile(r *routesLab) bool {
	return p.shapedBytes(r, func() { wantSameFile(r.t, p.Bulk, stockFileBytes) }) > stockFileBytes/2
}

func (p stockPath) wantBurstPaced(r *routesLab) {
	const count, size = 60, 1200
	var trace traffic.Trace
	shaped := p.shapedBytes(r, func() {
		trace = labtest.Send(r.t, traffic.Stream{
			From: p.From, To: p.To, Destination: p.Destination, Schedule: traffic.Burst(0, count, size), Linger: 5 * time.Second,
		})
	})
	if trace.Lost() > 0 || shaped < count*size {
		r.t.Fatalf("to %s: %d of %d packets lost, %d of %d bytes shaped", p.Destination.Addr(), trace.Lost(), count, shaped, count*size)
	}
	took, least := trace.Arrivals[count-1].Arrived.Sub(trace.Arrivals[0].Sent), stockRate.Time((count-1)*size)
	if took < least {
		r.t.Errorf("to %s: the burst took %v, want at least %v", p.Destination.Addr(), took, least)
	}
}

func TestStockLinksAreShapedInBothDirectionsAndFamilies(t *testing.T) {
	for _, c := range []struct {
		name, attachTo string
		link           stockLink
	}{
		{"WireGuard", "link0", stockWireGuard},
		{"PPP", "link0", stockPPPoE},
		{"VLAN", "link0", stockVLAN},
		{"parent of VLAN", "wan", stockVLAN},
		{"parent of QinQ", "wan", stockQinQ},
		{"middle of QinQ", "link1", stockQinQ},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newStockLab(t, c.link)
			daemon := r.start(stockConfig(c.attachTo))
			for _, path := range stockPaths(r) {
				path.wantBurstPaced(r)
				if !path.shapesFile(r) {
					t.Errorf("TCP to %s was not shaped", path.Destination.Addr())
				}
			}
			if strings.Contains(daemon.Stderr(), "PPPoE") {
				t.Error("weir warned of PPPoE, though it shapes everything")
			}
			r.stop(daemon)
		})
	}
}

func TestStockPPPoEOnThePortPassesWithOneWarning(t *testing.T) {
	for name, sessionFirst := range map[string]bool{"session first": true, "weir first": false} {
		t.Run(name, func(t *testing.T) {
			r := newStockLab(t, func(r *routesLab) {
				if !sessionFirst {
					r.start(stockConfig("wan"))
				}
				stockPPPoE(r)
			})
			if sessionFirst {
				r.start(stockConfig("wan"))
			}
			for _, path := range stockPaths(r)[:2] {
				if path.shapesFile(r) {
					t.Errorf("TCP to %s was shaped, so the warning is false", path.Destination.Addr())
				}
			}
			if log := r.daemon.Stderr(); strings.Count(log, "PPPoE frames") != 1 || !strings.Contains(log, "--interface ppp0") {
				t.Error("want one warning that names the PPP interface as the remedy")
			}
		})
	}
}

// A flowtable takes a packet at the lowest device that it lists, after that device's tc filters.
func TestStockFlowtableGetsAWarningOnlyWhereItBypassesWeir(t *testing.T) {
	for _, c := range []struct {
		name, attachTo, listed string
		link                   stockLink
		bypasses               bool
	}{
		{"on weir's port", "wan", "wan", stockVLAN, false},
		{"on weir's VLAN", "link0", "link0", stockVLAN, false},
		{"on weir's PPP", "link0", "link0", stockPPPoE, false},
		{"below WireGuard", "link0", "wan, link0", stockWireGuard, false},
		{"below VLAN", "link0", "wan", stockVLAN, true},
		{"below QinQ", "link0", "wan", stockQinQ, true},
		{"below PPP", "link0", "wan", stockPPPoE, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newStockLab(t, c.link)
			r.onRouter(`nft 'table inet fast { flowtable flows { hook ingress priority 0; devices = { lan, ` + c.listed + ` }; }
				chain forwarded { type filter hook forward priority 0; meta l4proto tcp flow add @flows; }; }'`)
			daemon := r.start(stockConfig(c.attachTo))
			bypassed := false
			for _, path := range stockPaths(r)[:2] {
				bypassed = !path.shapesFile(r) || bypassed
			}
			if warned := strings.Contains(daemon.Stderr(), "flowtable"); bypassed != c.bypasses || warned != c.bypasses {
				t.Errorf("bypassed = %t, warned = %t; want both %t", bypassed, warned, c.bypasses)
			}
		})
	}
}

func TestStockKernelWithoutTCXGetsFiltersThatGoWithTheDaemon(t *testing.T) {
	r := newRoutesLab(t, "")
	const hooks = "tc qdisc show dev wan; tc filter show dev wan ingress; tc filter show dev wan egress"
	before := r.onRouter(hooks)
	daemon := r.start(stockConfig("wan"))
	if during := r.onRouter(hooks); strings.Count(during, "direct-action") != 2 {
		t.Errorf("want a filter on each side, got:\n%s", during)
	}
	r.stop(daemon)
	if after := r.onRouter(hooks); after != before {
		t.Errorf("before the start:\n%safter the stop:\n%s", before, after)
	}
}

func TestStockIngressQdiscIsRefusedAndKept(t *testing.T) {
	r := newRoutesLab(t, "tc qdisc add dev wan ingress")
	r.wantRefusal(stockConfig("wan"), "`ingress` qdisc", "tc qdisc del")
	if left := r.onRouter("tc qdisc show dev wan; tc filter show dev wan ingress"); !strings.Contains(left, "qdisc ingress") || strings.Contains(left, "bpf") {
		t.Errorf("want the qdisc as it was, got:\n%s", left)
	}
}

func TestStockKernelWithoutUDPSegmentationKeepsTCPSegmentation(t *testing.T) {
	labtest.Need(t, "ethtool")
	r := newRoutesLab(t, "")
	r.start(stockConfig("wan"))
	want := []string{"tx-tcp-segmentation: on", "tx-tcp6-segmentation: on", "tx-udp-segmentation: off"}
	if features := r.onRouter("ethtool --show-features weir0"); !routesMentions(features, want) {
		t.Errorf("want %q, got:\n%s", want, features)
	}
}

func TestStockHostThatDoesNotForwardIsRefusedIPv6RoutesButCanAttach(t *testing.T) {
	r := newRoutesLab(t, "echo 0 | tee /proc/sys/net/ipv[46]/conf/all/forwarding")
	r.wantRefusal(routesToServer, "net.ipv6.conf.all.forwarding", "`interface`")
	r.start(stockConfig("wan"))
	r.wantPing(true, r.Router, lab.Server6)
}
