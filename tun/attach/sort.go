package attach

import (
	"fmt"
	"time"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

const (
	// Each kind of control traffic may pass unshaped at this share of the link,
	// with this burst. More than that is shaped like anything else.
	controlShare         = 0.005
	leastControlBits     = 4000
	controlBurstBytes    = 4000
	longestControlPacket = 1600
)

// Fields of the headers that the hook reads (RFC 791, 8200, 768, 4861, 2131, 8415).
const (
	ipv4Length, ipv4Protocol, ipv4Fragment, ipv4Source, ipv4Destination = 20, 9, 6, 12, 16
	ipv4WithoutOptions, ipv4OffsetMask, ipv4DSCPMask                    = 0x45, 0x1fff, 0x00fc

	ipv6Length, ipv6NextHeader, ipv6Source, ipv6Destination = 40, 6, 8, 24
	ipv6DSCPMask, ipv6LinkMulticast                         = 0x0fc0, 0xff02

	udpDestinationPort              = 2
	routerSolicitation, redirect    = 133, 137
	dhcpServerPort, dhcp6ClientPort = 67, 546 // each followed by the other side's
)

// ipFamily is how the hook reads one version of IP.
type ipFamily struct {
	name                string
	version             int64
	length              int32
	source, destination int16
	addressLength       int16
	dscpMask            uint16
}

var (
	ipv4 = ipFamily{"ipv4", 4, ipv4Length, ipv4Source, ipv4Destination, 4, ipv4DSCPMask}
	ipv6 = ipFamily{"ipv6", 6, ipv6Length, ipv6Source, ipv6Destination, 16, ipv6DSCPMask}
)

func budgetLabel(kind int) string { return fmt.Sprint("budget ", kind) }

func (t taker) sortOtherProtocols() {
	if t.port.direction.MarkedOnly || !t.ethernet {
		// The verifier refuses a plain jump, after which the rest is unreachable.
		t.add(asm.Mov.Imm(asm.R0, 0), asm.JEq.Imm(asm.R0, 0, "next"))
	}
	t.add(
		asm.JEq.Imm(etherType, wire(unix.ETH_P_ARP), budgetLabel(arp)),
		// Behind a PPPoE header, the session's own keep-alives would share the
		// fate of its bulk traffic.
		asm.JNE.Imm(etherType, wire(unix.ETH_P_PPP_SES), "no PPPoE"),
		asm.Mov.Imm(asm.R0, 1),
		asm.StoreMem(wordsBase, wordPPPoE, asm.R0, asm.DWord),
		asm.Ja.Label("next"),
	)
	t.label("no PPPoE")
	// Only IP super-packets can be written back.
	t.add(asm.LoadMem(asm.R0, skb, skbGSOSize, asm.Word), asm.JNE.Imm(asm.R0, 0, "next"), asm.Ja.Label(budgetLabel(otherProtocol)))
}

// readIP loads the IP header, and lets pass what is exempt or of no interest.
func (t taker) readIP(family ipFamily) {
	t.label(family.name)
	t.call(asm.FnSkbLoadBytes, "take", offsetFrom(ipOffset, 0), stackAddress(stackHeader), constant(family.length))
	if t.port.direction.MarkedOnly {
		t.add(asm.LoadMem(asm.R0, asm.RFP, stackHeader, asm.Half), asm.And.Imm(asm.R0, wire(family.dscpMask)), asm.JEq.Imm(asm.R0, 0, "next"))
	}
	remote := family.destination
	if t.port.ingress {
		remote = family.source
	}
	t.add(
		asm.StoreImm(asm.RFP, stackKey+keyLength, keyVersionBits+8*int64(family.addressLength), asm.Word),
		asm.StoreImm(asm.RFP, stackKey+keyVersion, family.version, asm.Word),
	)
	for i := int16(0); i < family.addressLength; i += 4 {
		t.move(asm.RFP, stackKey+keyAddress+i, asm.RFP, stackHeader+remote+i)
	}
	t.add(asm.LoadMapPtr(asm.R1, t.exempt.FD()))
	t.add(stackAddress(stackKey)(asm.R2)...)
	t.add(asm.FnMapLookupElem.Call(), asm.JNE.Imm(asm.R0, 0, "next"))
}

func (t taker) sortIPv4() {
	t.readIP(ipv4)
	t.add(
		asm.LoadMem(asm.R0, asm.RFP, stackHeader, asm.Byte), asm.JNE.Imm(asm.R0, ipv4WithoutOptions, "take"),
		asm.LoadMem(asm.R0, asm.RFP, stackHeader+ipv4Fragment, asm.Half), asm.JSet.Imm(asm.R0, wire(ipv4OffsetMask), "take"),
		asm.LoadMem(asm.R0, asm.RFP, stackHeader+ipv4Protocol, asm.Byte),
		asm.JEq.Imm(asm.R0, packet.UDP, "udp over ipv4"), asm.JNE.Imm(asm.R0, packet.ICMP, "take"),
	)
	t.sortPing(ipv4Length)
	t.label("udp over ipv4")
	t.sortUDP(ipv4Length, dhcpServerPort)
}

func (t taker) sortIPv6() {
	t.readIP(ipv6)
	t.add(
		asm.LoadMem(asm.R0, asm.RFP, stackHeader+ipv6NextHeader, asm.Byte),
		asm.JEq.Imm(asm.R0, packet.UDP, "udp"),
		asm.JEq.Imm(asm.R0, packet.ICMPv6, "icmp"),
		// Multicast listener reports, without which switches keep solicitations back.
		asm.JNE.Imm(asm.R0, unix.IPPROTO_HOPOPTS, "take"),
		asm.LoadMem(asm.R0, asm.RFP, stackHeader+ipv6Destination, asm.Half),
		asm.JEq.Imm(asm.R0, wire(ipv6LinkMulticast), budgetLabel(neighbourDiscovery)),
		asm.Ja.Label("take"),
	)
	t.label("icmp")
	t.loadField(asm.R0, ipv6Length, "take")
	t.add(
		asm.LoadMem(asm.R0, asm.RFP, stackField, asm.Byte),
		asm.JGT.Imm(asm.R0, redirect, "take"),
		asm.JGE.Imm(asm.R0, routerSolicitation, budgetLabel(neighbourDiscovery)),
	)
	t.sortPing(ipv6Length)
	t.label("udp")
	t.sortUDP(ipv6Length, dhcp6ClientPort)
}

func (t taker) sortUDP(ipLength int32, firstDHCPPort uint16) {
	t.loadField(asm.R0, ipLength+udpDestinationPort, "take")
	t.add(
		asm.JEq.Imm(asm.R0, wire(firstDHCPPort), budgetLabel(dhcp)),
		asm.JEq.Imm(asm.R0, wire(firstDHCPPort+1), budgetLabel(dhcp)),
		asm.Ja.Label("take"),
	)
}

func byteTimeAt(bitsPerSecond float64) time.Duration {
	return time.Duration(8 * float64(time.Second) / bitsPerSecond)
}

// spendBudget is a leaky meter: a packet passes unless the kind's past has put
// its clock more than a burst ahead.
func (t taker) spendBudget(kind int) {
	const paidAt, now, length, byteTime = asm.R1, asm.R2, asm.R3, asm.R4
	word := wordBudgets + 8*int16(kind)
	loadByteTime := asm.LoadMem(byteTime, wordsBase, wordControlByteTime, asm.Word)
	if kind == ownPing {
		loadByteTime = asm.Mov.Imm(byteTime, int32(byteTimeAt(ownPingBits)))
	}
	owing := budgetLabel(kind) + " owing"
	t.label(budgetLabel(kind))
	t.add(
		asm.LoadMem(length, skb, skbLength, asm.Word),
		asm.JGT.Imm(length, longestControlPacket, "take"),
		asm.LoadMem(paidAt, wordsBase, word, asm.DWord),
		asm.LoadMem(now, asm.RFP, stackNow, asm.DWord),
		asm.JGT.Reg(paidAt, now, owing),
		asm.Mov.Reg(paidAt, now),
	)
	t.label(owing)
	t.add(
		loadByteTime,
		asm.Mov.Imm(asm.R0, controlBurstBytes),
		asm.Mul.Reg(asm.R0, byteTime),
		asm.Add.Reg(asm.R0, now),
		asm.JGT.Reg(paidAt, asm.R0, "take"),
		asm.Mul.Reg(length, byteTime),
		asm.Add.Reg(paidAt, length),
		asm.StoreMem(wordsBase, word, paidAt, asm.DWord),
		asm.Ja.Label("next"),
	)
}
