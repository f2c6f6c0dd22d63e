package e2e_test

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// homeFirewall masquerades, giving UDP another port, drops what is invalid, and forwards
// port 8080 to the client's second address.
const homeFirewall = `nft -f - <<END
table inet home {
	chain out {
		type nat hook postrouting priority srcnat
		oifname wan meta l4proto udp masquerade to :20000-29999
		oifname wan masquerade
	}
	chain in {
		type nat hook prerouting priority dstnat
		iifname wan udp dport 8080 dnat ip to 192.168.1.3:5555
		iifname wan udp dport 8080 dnat ip6 to [fd00:1::3]:5555
	}
	chain valid {
		type filter hook prerouting priority filter
		ct state invalid drop
	}
}
END
`

var (
	wanAddresses = []netip.Addr{lab.RouterWAN4, lab.RouterWAN6}
	clients      = []netip.Addr{lab.Client4, lab.Client6}
)

// conversation is a pair of UDP sockets, of which the caller speaks first.
type conversation struct {
	t              *testing.T
	caller, callee *net.UDPConn
	// number is what the caller dials, and callerSeenAs where the callee sees it.
	number, callerSeenAs netip.AddrPort
}

func listenUDP(t *testing.T, host lab.Host, address netip.Addr, port uint16) (conn *net.UDPConn) {
	t.Helper()
	must(t, host.Do(func() (err error) {
		conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, port)))
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// callOut prepares a conversation from the client with any port of the server.
func (a *attachLab) callOut(client netip.Addr, port uint16) *conversation {
	a.t.Helper()
	server := lab.Server6
	if client.Is4() {
		server = lab.Server4
	}
	c := &conversation{t: a.t, caller: listenUDP(a.t, a.Client, client, port), callee: listenUDP(a.t, a.Server, server, 0)}
	c.number = netip.MustParseAddrPort(c.callee.LocalAddr().String())
	return c
}

// exchange sends a datagram and its answer.
func (c *conversation) exchange(size int) error {
	c.t.Helper()
	payload := randomBytes(size)
	if _, err := c.caller.WriteToUDPAddrPort(payload, c.number); err != nil {
		return err
	}
	c.callerSeenAs = wantDatagram(c.t, c.callee, payload)
	if _, err := c.callee.WriteToUDPAddrPort(payload, c.callerSeenAs); err != nil {
		return err
	}
	wantDatagram(c.t, c.caller, payload)
	return nil
}

func markWith(t *testing.T, conn *net.UDPConn, dscp int) {
	t.Helper()
	level, option := unix.IPPROTO_IPV6, unix.IPV6_TCLASS
	if netip.MustParseAddrPort(conn.LocalAddr().String()).Addr().Is4() {
		level, option = unix.IPPROTO_IP, unix.IP_TOS
	}
	raw, err := conn.SyscallConn()
	must(t, err)
	must(t, raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), level, option, dscp<<2) }))
	must(t, err)
}

func classMatching(rule string) string {
	return "[[class]]\nname = 'stream'\nrate = '2mbit'\nmatch = [{ " + rule + " }]\n"
}

func TestAttachLeavesMasqueradeAndReversePathFiltersWorking(t *testing.T) {
	t.Parallel()
	withEachHook(t, homeFirewall, func(t *testing.T, a *attachLab) {
		a.attach(bothWays + classMatching("proto = 'udp'"))
		for mode := range 3 {
			a.onRouter(fmt.Sprintf("for f in /proc/sys/net/ipv4/conf/*/rp_filter; do echo %d >$f; done", mode))
			for i, client := range clients {
				c := a.callOut(client, 0)
				a.wantCounted(tally{1, 1}, func() error { return c.exchange(100) })
				if c.callerSeenAs.Addr() != wanAddresses[i] {
					t.Errorf("rp_filter %d: the server saw %v", mode, c.callerSeenAs)
				}
			}
			a.wantSameFiles()
		}
	})
}

func TestAttachKnowsTheHostAndPortBehindNAT(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]string{"local": "local = ['192.168.1.3', 'fd00:1::3']", "local_port": "local_port = 5555"} {
		t.Run(name, func(t *testing.T) {
			a := newAttachLab(t, homeFirewall)
			a.attach(bothWays + classMatching(rule))
			for i, other := range clients {
				chosen := a.callOut(other.Next(), 5555)
				// Each attempt has a new flow, whose very first packets count.
				a.wantCounted(tally{1, 1}, func() error {
					chosen.callee = listenUDP(t, a.Server, servers[i], 0)
					chosen.number = netip.MustParseAddrPort(chosen.callee.LocalAddr().String())
					return chosen.exchange(100)
				})
				a.wantCounted(tally{}, func() error { return a.callOut(other, 0).exchange(100) })

				// The NAT knows a connection from outside only once its first packet has passed,
				// so the opening packets of its download go by the router's address.
				inward := conversation{t: t, caller: listenUDP(t, a.Server, servers[i], 0), callee: chosen.caller, number: netip.AddrPortFrom(wanAddresses[i], 8080)}
				for range 2 {
					must(t, inward.exchange(100))
					time.Sleep(10 * ms)
				}
				a.wantCounted(tally{1, 1}, func() error { return inward.exchange(100) })
			}
		})
	}
}

func TestAttachKnowsWhoPingsFromBehindNAT(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, homeFirewall)
	a.attach(bothWays + classMatching("local = ['192.168.1.3', 'fd00:1::3']"))
	for i, other := range clients {
		a.wantCounted(tally{1, 1}, func() error { return a.ping(a.Client, servers[i], "-I", other.Next().String()) })
		a.wantCounted(tally{}, func() error { return a.ping(a.Client, servers[i], "-I", other.String()) })
	}
}

func TestAttachKeepsTheFragmentsOfASIPDatagramInItsClass(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"routed": "", "masqueraded": homeFirewall} {
		t.Run(name, func(t *testing.T) {
			a := newAttachLab(t, script)
			a.attach(bothWays + classMatching("proto = 'udp', local_port = 5060"))
			for _, client := range clients {
				c := a.callOut(client, 5060)
				a.wantCounted(tally{3, 3}, func() error { return c.exchange(4000) })
			}
		})
	}
}

func TestAttachClassifiesDownloadsByTheMarkOfTheirUpload(t *testing.T) {
	t.Parallel()
	const expedited = 46
	for link, want := range map[string]tally{bothWays: {1, 1}, "download = '10mbit'\n": {0, 1}} {
		a := newAttachLab(t, homeFirewall)
		a.attach(link + classMatching("upload_dscp = 'EF'"))
		for _, client := range clients {
			marked, pretending := a.callOut(client, 0), a.callOut(client, 0)
			markWith(t, marked.caller, expedited)
			markWith(t, pretending.callee, expedited)
			a.wantCounted(want, func() error { return marked.exchange(100) })
			a.wantCounted(tally{}, func() error { return pretending.exchange(100) })
		}
	}
}

func TestAttachGivesTCPThroughMasqueradeItsRateAndNoMore(t *testing.T) {
	const rate, duration, mtu, tcpHeader, ethernet = 4 * traffic.Mbit, 2 * time.Second, 1500, 32, 38
	a := newAttachLab(t, homeFirewall)
	a.attach("upload = '4mbit'\ndownload = '4mbit'\n")
	for i, ipHeader := range []traffic.Rate{20, 40} {
		allowed := rate * (mtu - ipHeader - tcpHeader) / (mtu + ethernet)
		for _, fetch := range []bool{false, true} {
			despiteStalls(t, func() error {
				bulk := traffic.Bulk{From: a.Client, To: a.Server, Destination: netip.AddrPortFrom(servers[i], 0), Fetch: fetch}
				goodput, err := bulk.Run(t.Context(), duration)
				must(t, err)
				t.Logf("%v, download %t: %v of %v", servers[i], fetch, goodput, allowed)
				// The first packet into an idle bucket leaves at once.
				if goodput < 0.9*allowed || goodput > allowed+traffic.RateOf(mtu, duration) {
					return fmt.Errorf("got %v, want 90 to 100%% of %v", goodput, allowed)
				}
				return nil
			})
		}
	}
}
