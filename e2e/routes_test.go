package e2e_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

const routesStrictFilter = "echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter\n"

func TestRoutesCarryOwnAndForwardedTrafficAndLeaveNoTrace(t *testing.T) {
	for name, c := range map[string]struct{ setup, config string }{
		"prefixes":                        {"", routesToServer},
		"everything":                      {"", routesToAnywhere},
		"strict rp_filter":                {routesStrictFilter, routesToServer},
		"everything and strict rp_filter": {routesStrictFilter, routesToAnywhere},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoutesLab(t, c.setup)
			const hostWide = "grep -rs . /proc/sys/net/ipv[46]/conf/all /proc/sys/net/ipv[46]/conf/default || true"
			before, settings := r.state(), r.onRouter(hostWide)
			r.start(c.config)
			if packets := r.received(); packets != 0 {
				t.Errorf("%d packets arrived before any was sent", packets)
			}
			r.wantServerShaped()
			if r.onRouter(hostWide) != settings {
				t.Error("a host-wide setting changed")
			}
			r.await("nstat -asz IcmpOutRedirects Icmp6OutRedirects | awk '/Redirects/ {printf \"<%s>\", $2}'", "<0><0>")
			r.stop(r.daemon)
			r.wantState(before)
		})
	}
}

func TestRoutesWorkOnAHostThatDoesNotForward(t *testing.T) {
	r := newRoutesLab(t, "echo 0 | tee /proc/sys/net/ipv[46]/conf/all/forwarding\n"+routesStrictFilter)
	if _, err := os.Stat("/proc/sys/net/ipv6/conf/all/force_forwarding"); err != nil {
		r.wantRefusal(routesToServer, "net.ipv6.conf.all.forwarding", "`interface`")
		r.start(routesTo(lab.ServerNet4))
	} else {
		r.start(routesToServer)
		r.wantPing(true, r.Router, lab.Server6)
	}
	r.wantPing(true, r.Router, lab.Server4)
	if _, err := r.Client.Run("ping", "-c1", "-W0.2", lab.Server4.String()); err == nil {
		t.Error("weir made a router of the host")
	}
}

func TestRoutesLeaveAloneWhatIsNotForwarded(t *testing.T) {
	r := newRoutesLab(t, `ip address add fe80::2/64 dev wan nodad; ip address add 169.254.0.2/16 dev wan
		ip route add prohibit 203.0.113.128/25; ip route add prohibit 2001:db8:3::/64; ip route add unreachable ::ffff:0:0/96`)
	labtest.Shell(t, r.Modem, `ip address add fe80::1/64 dev lan nodad; ip address add 169.254.0.1/16 dev lan
		echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts`)
	r.start(routesToAnywhere)
	for _, to := range []string{"127.0.0.1", "::1", "198.51.100.2", "2001:db8:1::2", "169.254.0.1", "fe80::1%wan", "ff02::1%wan", "224.0.0.1"} {
		r.wantPing(false, r.Router, netip.MustParseAddr(to))
	}
	r.wantPing(false, r.Router, netip.MustParseAddr("198.51.100.255"), "-b")
	r.wantPing(false, r.Router, netip.MustParseAddr("255.255.255.255"), "-b")
	r.await("ip route get 203.0.113.200", "Permission denied")
	r.await("ip route get 2001:db8:3::1", "Permission denied")

	r.onRouter("ip route del default; ip -6 route del default")
	r.await("ip route get 203.0.113.2", "unreachable")
	r.await("ip route get 2001:db8:2::2", "unreachable")
}

func TestRoutesKeepSourceAndMTUAsTheyChange(t *testing.T) {
	r := newRoutesLab(t, "ip link set wan mtu 1400")
	r.start(routesToAnywhere)
	r.await("ip route get 203.0.113.2", "dev weir", "src 198.51.100.2 ", "mtu 1400")
	r.await("ip route get 2001:db8:2::2", "dev weir", "src 2001:db8:1::2 ", "mtu 1400")
	r.await("ip route get 192.168.1.2", "dev weir", "src 192.168.1.1 ", "mtu 1500")
	r.await("ip route get fd00:1::2", "dev weir", "src fd00:1::1 ", "mtu 1500")

	// 1372 and 1352 bytes of data fill 1400 after the ICMP and IP headers.
	r.wantPing(true, r.Client, lab.Server4, "-Mdo", "-s1372")
	r.wantPing(true, r.Client, lab.Server6, "-Mdo", "-s1352")
	for _, server := range []string{lab.Server4.String(), lab.Server6.String()} {
		learnt := labtest.Shell(t, r.Client, "ping -c1 -W5 -Mdo -s1400 "+server+" || ip route get "+server)
		if !strings.Contains(learnt, "mtu 1400") {
			t.Errorf("the client did not learn the path MTU: %s", learnt)
		}
	}

	r.onRouter(`ip link set wan mtu 9000
		ip address add 198.51.100.7/24 dev wan; ip route add 203.0.113.0/25 via 198.51.100.1 src 198.51.100.7 mtu 1300
		ip address add 2001:db8:1::7/64 dev wan nodad; ip address del 2001:db8:1::2/64 dev wan`)
	r.await("ip route get 203.0.113.2", "dev weir", "src 198.51.100.7 ", "mtu 1300")
	r.await("ip route get 203.0.113.200", "dev weir", "src 198.51.100.2 ", "mtu 9000")
	r.await("ip route get 2001:db8:2::2", "dev weir", "src 2001:db8:1::7 ", "mtu 9000")
}

func TestRoutesLearnASmallerMTUFartherOn(t *testing.T) {
	r := newRoutesLab(t, "")
	labtest.Shell(t, r.Modem, "ip link set wan mtu 1300")
	labtest.Shell(t, r.Server, "ip link set eth0 mtu 1300")
	r.start(routesToServer)
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		if r.ping(r.Router, server, "-Mdo", "-s1400") == nil {
			t.Errorf("an oversized packet reached %s", server)
		}
		r.await("ip route get "+server.String(), "dev weir", "mtu 1300")
		r.wantPing(true, r.Router, server, "-Mwant", "-s1400")
	}
}

func TestRoutesRespectTheUsersRules(t *testing.T) {
	// Only marked packets reach the main table, as a VPN's own do. They come back
	// from weir without the mark.
	r := newRoutesLab(t, `ip route add prohibit default table 7
		ip rule add not fwmark 7 lookup 7 priority 200; ip rule add iif wan lookup main priority 50`)
	before := r.state()
	r.start(routesTo(lab.ServerNet4))
	r.await("ip route get 203.0.113.2", "Permission denied")
	r.wantPing(true, r.Router, lab.Server4, "-m7")
	r.stop(r.daemon)
	r.wantState(before)
}

func TestRoutesPutBackWhatSomeoneRemoves(t *testing.T) {
	r := newRoutesLab(t, routesStrictFilter)
	r.start(routesToServer)
	for _, damage := range []string{
		"ip rule del priority 32765; ip -6 rule del priority 32765",
		"ip route flush table all dev weir0; ip -6 route flush table all dev weir0",
		"ip link set weir0 down",
		"nft flush ruleset",
	} {
		r.onRouter(damage)
		r.await("ip route get 203.0.113.2", "dev weir")
		r.await("ip route get 2001:db8:2::2", "dev weir")
		r.await("nft list ruleset", "notrack")
		r.wantServerShaped()
	}
	if log := r.daemon.Stderr(); !strings.Contains(log, "brought up to date") {
		t.Errorf("the repairs are not in the log: %s", log)
	}
	// systemd-networkd removes foreign rules of any other protocol.
	r.await("ip -details rule | grep weir0", "proto kernel")
}

func TestRoutesFailOpenAndTheNextStartClearsUp(t *testing.T) {
	r := newRoutesLab(t, routesStrictFilter+"ip rule add fwmark 9 lookup 9")
	before := r.state()
	r.start(routesToAnywhere)
	r.kill()
	r.wantServerReached()
	r.start(routesToServer)
	r.wantServerShaped()
	r.stop(r.daemon)
	r.wantState(before)
}

func TestRoutesRefuseASecondDaemonOnOverlappingPrefixes(t *testing.T) {
	r := newRoutesLab(t, "")
	r.start(routesToServer)
	for _, prefix := range []string{lab.ServerNet4, "203.0.113.2/32", "::/0"} {
		r.wantRefusal(routesTo(prefix), prefix, "another weir")
	}
	r.wantServerShaped()
}

func TestRoutesOfTwoDaemonsWorkSideBySide(t *testing.T) {
	r := newRoutesLab(t, routesStrictFilter)
	before := r.state()
	first := r.start(routesTo("203.0.113.1/32"))
	second := r.start(routesTo("203.0.113.2/32"))
	r.wantPing(true, r.Client, lab.Server4)
	r.wantPing(false, r.Client, lab.Server4.Prev())
	r.daemon = first
	r.wantPing(true, r.Client, lab.Server4.Prev())
	r.stop(first)
	r.daemon = second
	r.wantPing(true, r.Client, lab.Server4)
	r.stop(second)
	r.wantState(before)
}
