package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
)

// The marks of a call's voice and video (RFC 4594).
const dscpEF, dscpAF41 = 46, 34

// Scripts are formatted with the rate, the bytes of a short and of a long queue, and the ports.
// All count Ethernet's overhead as weir does: the kernel has the header, and 24 bytes are left.
// A burst of two frames lets them repay a late timer, and builds no queue in the modem.
const (
	onTheWire = " overhead 24 mpu 84 burst 3076"
	htbLimits = onTheWire + " cburst 3076 quantum 1514\n"
	htbLink   = `tc qdisc add dev wan root handle 1: htb default 30
		tc class add dev wan parent 1: classid 1:1 htb rate %[1]dbit` + htbLimits

	// Bulk traffic is promised next to nothing, so that it never goes before the call.
	htbTiers = htbLink +
		"tc class add dev wan parent 1:1 classid 1:10 htb prio 0 rate $((%[1]d / 20))bit ceil %[1]dbit" + htbLimits +
		"tc class add dev wan parent 1:1 classid 1:20 htb prio 1 rate $((%[1]d / 2))bit ceil %[1]dbit" + htbLimits +
		"tc class add dev wan parent 1:1 classid 1:30 htb prio 2 rate $((%[1]d / 100))bit ceil %[1]dbit" + htbLimits +
		`tc qdisc add dev wan parent 1:10 bfifo limit %[3]d
		tc qdisc add dev wan parent 1:20 bfifo limit %[3]d
		`
	matchIP = "tc filter add dev wan parent 1: protocol ip u32 match ip "
	// The small quantum favours flows of small packets, as is advised for slow links.
	fqCodelLeaf = "tc qdisc add dev wan parent 1:30 fq_codel quantum 300\n"
)

var (
	// One queue trades delay against loss. This one is as long as video may wait.
	callTBF    = callPeer(tbf.name, "tc qdisc add dev wan root tbf rate %[1]dbit limit %[2]d"+onTheWire)
	htbByPorts = callPeer("HTB, ports by hand", htbTiers+"tc qdisc add dev wan parent 1:30 bfifo limit %[3]d\n"+
		matchIP+"protocol 17 0xff match ip dport %[4]d 0xffff flowid 1:10\n"+
		matchIP+"protocol 17 0xff match ip dport %[5]d 0xffff flowid 1:20")
	fqCodel = callPeer("fq_codel", htbLink+
		"tc class add dev wan parent 1:1 classid 1:30 htb rate %[1]dbit"+htbLimits+fqCodelLeaf)
	// fq_codel reads no marks, so HTB does it.
	fqCodelByMarks = callPeer("fq_codel, HTB by marks", htbTiers+fqCodelLeaf+
		matchIP+fmt.Sprintf("dsfield %#x 0xfc flowid 1:10\n", dscpEF<<2)+
		matchIP+fmt.Sprintf("dsfield %#x 0xfc flowid 1:20", dscpAF41<<2))
	// Of CAKE's modes, diffserv4 has a tin for voice and one for video.
	cake = callPeer("CAKE", "tc qdisc add dev wan root cake bandwidth %[1]dbit ethernet diffserv4")
)

// callPeer makes a contender of a tc script. It gets single packets, as a router with receive
// offload switched off does: HTB would send a super-packet whole, and hold up the call.
func callPeer(name, script string) contender {
	const segments = "ip link set eth0 gso_max_segs "
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		if _, err := l.Client.Shell(segments + "1"); err != nil {
			return instance{}, err
		}
		_, err := l.Router.Shell(fmt.Sprintf(script, int64(s.rate),
			s.rate.Bytes(20*time.Millisecond), s.rate.Bytes(200*time.Millisecond), callVoicePort, callVideoPort))
		return instance{stop: func() error {
			_, err := l.Client.Shell(segments + "65535")
			return errors.Join(err, removeQdisc(l))
		}}, err
	}}
}
