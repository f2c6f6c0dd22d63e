//go:build stockkernel

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

// stockLink makes an interface called link0 on both router and modem, over the cable between them.
type stockLink func(*routesLab)

// stockEnd is one end of that cable.
type stockEnd struct {
	lab.Host
	port string
	// number and peer end the addresses of the two sides.
	number, peer int
	// beyond4 and beyond6 are the networks behind the other side.
	beyond4, beyond6 string
}

func stockEnds(r *routesLab) [2]stockEnd {
	return [2]stockEnd{
		{r.Router, "wan", 2, 1, lab.ServerNet4, lab.ServerNet6},
		{r.Modem, "lan", 1, 2, "192.168.1.0/24", "fd00:1::/64"},
	}
}

// newStockLab builds a lab in which client and server reach each other only through link0.
func newStockLab(t *testing.T, link stockLink) *routesLab {
	t.Helper()
	r := newRoutesLab(t, "")
	link(r)
	for _, end := range stockEnds(r) {
		labtest.Shell(t, end.Host, fmt.Sprintf(`ip -batch - <<-END
			link set link0 up
			address replace 10.9.0.%[1]d peer 10.9.0.%[2]d dev link0
			address add fd00:9::%[1]d/64 dev link0 nodad
			route replace %[3]s via 10.9.0.%[2]d dev link0
			route replace %[4]s via fd00:9::%[2]d dev link0
			END`, end.number, end.peer, end.beyond4, end.beyond6))
	}
	for _, family := range []string{"-4", "-6"} {
		r.await("ip netns exec "+r.Client.Namespace+" ping -c1 -W1 "+stockServers[family].String(), "1 received")
	}
	return r
}

func stockWireGuard(r *routesLab) {
	labtest.Need(r.t, "wg")
	public := map[int]string{}
	for _, end := range stockEnds(r) {
		public[end.number] = strings.TrimSpace(labtest.Shell(r.t, end.Host, `ip link add link0 type wireguard
			wg genkey | wg set link0 listen-port 51820 private-key /proc/self/fd/0
			wg show link0 public-key`))
	}
	for _, end := range stockEnds(r) {
		labtest.Shell(r.t, end.Host, fmt.Sprintf("wg set link0 peer %s endpoint 198.51.100.%d:51820 allowed-ips 0.0.0.0/0,::/0", public[end.peer], end.peer))
	}
}

// stockPPPoE gives both ends the same session, which spares the lab an access concentrator.
func stockPPPoE(r *routesLab) {
	labtest.Need(r.t, "pppd")
	ends := stockEnds(r)
	var sessions [len(ends)]*lab.Process
	for i, end := range ends {
		peer := ends[1-i]
		address := strings.TrimSpace(labtest.Shell(r.t, peer.Host, "cat /sys/class/net/"+peer.port+"/address"))
		var err error
		sessions[i], err = r.Start(end.Host, "pppd", strings.Fields(fmt.Sprintf(
			"plugin pppoe.so nic-%s rp_pppoe_sess 1:%s ifname link0 10.9.0.%d:10.9.0.%d +ipv6 noauth nodetach logfd 2 lcp-restart 1",
			end.port, address, end.number, end.peer))...)
		must(r.t, err)
	}
	for i, end := range ends {
		must(r.t, sessions[i].Await(func() error {
			_, err := end.Shell("ip address show link0 | grep -c 'inet.* peer ' | grep 2")
			return err
		}))
	}
}

// stockTagged stacks VLAN devices with the given protocols, outermost first. The innermost tag
// carries priority 5, and each end drops TCP and UDP that arrive without it.
func stockTagged(protocols ...string) stockLink {
	return func(r *routesLab) {
		for _, end := range stockEnds(r) {
			script, parent := "", end.port
			for i, protocol := range protocols {
				name := fmt.Sprint("link", len(protocols)-1-i)
				script += fmt.Sprintf("ip link add %s link %s up type vlan protocol %s id %d egress-qos-map 0:5 5:5 ingress-qos-map 5:5\n", name, parent, protocol, 100+i)
				parent = name
			}
			labtest.Shell(r.t, end.Host, script+`nft 'table inet tags { chain arriving { type filter hook prerouting priority 0
				iifname link0 meta l4proto { tcp, udp } meta priority != 0:5 drop; }; }'`)
		}
	}
}

var (
	stockVLAN = stockTagged("802.1Q")
	stockQinQ = stockTagged("802.1ad", "802.1Q")
)
