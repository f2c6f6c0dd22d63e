package e2e_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

// routesChain returns the command that adds one nftables base chain.
func routesChain(kind, hook, body string) string {
	return "nft 'table inet site { chain " + hook + " { type " + kind + " hook " + hook + " priority 0; " + body + "; }; }'\n"
}

func TestRoutesRefuseWhatWouldLeakOrBeDropped(t *testing.T) {
	const nat, firewall = "source NAT", "firewall would drop"
	const lanToWAN = "policy drop; ct state established accept; iifname lan oifname wan accept"
	const idleBridge = `ip link add box0 type bridge; ip link add port0 type veth peer name port1
		ip link set port0 master box0 up; ip link set box0 up; ip address add 172.17.0.1/16 dev box0
		for i in $(seq 100); do ip link show box0 | grep -q "state DOWN" && break; sleep 0.05; done
		`
	for name, c := range map[string]struct{ setup, cause string }{
		"masquerade":                 {routesChain("nat", "postrouting", "oifname wan masquerade"), nat},
		"masquerade by ingress":      {routesChain("nat", "postrouting", "iifname lan oifname wan masquerade"), nat},
		"masquerade of IPv6":         {routesChain("nat", "postrouting", "ip6 saddr fd00::/8 masquerade"), nat},
		"masquerade of idle bridge":  {idleBridge + "iptables -t nat -A POSTROUTING -s 172.17.0.0/16 ! -o box0 -j MASQUERADE", nat},
		"legacy SNAT of own traffic": {"iptables-legacy -t nat -A POSTROUTING -s 198.51.100.2 -j SNAT --to 198.51.100.9", nat},
		"iptables forward drop":      {"iptables -P FORWARD DROP", firewall},
		"legacy IPv6 forward drop":   {"ip6tables-legacy -P FORWARD DROP", firewall},
		"only lan to wan":            {routesChain("filter", "forward", lanToWAN), firewall},
		"only the way back opened":   {routesChain("filter", "forward", lanToWAN+`; iifname "weir*" accept`), `oifname "weir*"`},
		"a ban that weir would lift": {routesChain("filter", "forward", "iifname lan oifname wan drop"), "would get past it"},
		"output only to wan":         {routesChain("filter", "output", "policy drop; oifname { lo, wan, lan } accept"), "output chain"},
	} {
		t.Run(name, func(t *testing.T) {
			newRoutesLab(t, c.setup).wantRefusal(routesToServer, c.cause, "`interface`")
		})
	}
}

func TestRoutesAcceptHarmlessFirewalls(t *testing.T) {
	for name, setup := range map[string]string{
		"drop invalid":         routesChain("filter", "forward", "ct state invalid drop"),
		"closed input":         routesChain("filter", "input", "policy drop; ct state established accept"),
		"NAT to other places":  routesChain("nat", "postrouting", "ip daddr 192.0.2.0/24 masquerade; oifname lan masquerade"),
		"opened as weir says":  routesChain("filter", "forward", `policy drop; ct state established accept; iifname lan oifname { wan, "weir*" } accept; iifname "weir*" accept`),
		"rejects some traffic": routesChain("filter", "forward", "iifname lan tcp dport 443 reject"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoutesLab(t, setup)
			r.start(routesToServer)
			r.wantServerShaped()
		})
	}
}

func TestRoutesProbesNeverLeaveTheMachine(t *testing.T) {
	const rejectForwarded = "iifname lan tcp dport 443 reject with tcp reset; iifname lan udp dport 443 reject"
	for name, setup := range map[string]string{"passed": "", "rejected": routesChain("filter", "forward", rejectForwarded)} {
		t.Run(name, func(t *testing.T) {
			r := newRoutesLab(t, setup)
			// A packet for an unknown neighbour shows as an ARP request or a solicitation.
			const count = `meta l4proto { tcp, udp, icmp } counter; meta protocol arp counter; icmpv6 type { destination-unreachable, nd-neighbor-solicit } counter`
			for host, device := range map[lab.Host]string{r.Client: "eth0", r.Modem: "lan"} {
				labtest.Shell(t, host, "nft 'table netdev wire { chain in { type filter hook ingress device "+device+" priority 0; "+count+"; }; }'")
			}
			r.stop(r.start(routesToAnywhere))
			for _, host := range []lab.Host{r.Client, r.Modem} {
				if counters := labtest.Shell(t, host, "nft list ruleset"); strings.Count(counters, "packets 0 ") != 3 {
					t.Errorf("%s saw packets: %s", host.Namespace, counters)
				}
			}
		})
	}
}

func TestRoutesCarryAConnectionThroughDestinationNAT(t *testing.T) {
	r := newRoutesLab(t, routesChain("nat", "prerouting", "ip daddr 192.0.2.1 dnat ip to 203.0.113.2")+
		routesChain("filter", "forward", "ct state invalid drop"))
	r.start(routesToAnywhere)
	var listener net.Listener
	if err := r.Server.Do(func() (err error) { listener, err = net.Listen("tcp4", ":7000"); return err }); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, conn.RemoteAddr().String()) // the client checks what arrives
		}
	}()
	var conn net.Conn
	if err := r.Client.Do(func() (err error) { conn, err = net.DialTimeout("tcp4", "192.0.2.1:7000", routesPatience); return err }); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(routesPatience)); err != nil {
		t.Fatal(err)
	}
	if seen, err := io.ReadAll(conn); err != nil || string(seen) != conn.LocalAddr().String() {
		t.Errorf("the server saw %q (%v), want %s", seen, err, conn.LocalAddr())
	}
	if r.received() == 0 {
		t.Error("the connection did not pass through weir")
	}
}
