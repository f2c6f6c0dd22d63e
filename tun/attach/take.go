package attach

import (
	"fmt"
	"time"

	"github.com/cilium/ebpf"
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

	// holdLooks is how often a held packet may look at the clock: 15 µs where that is fastest.
	holdLooks = 1000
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

// taker builds the program on the interface, which sends packets into the device.
type taker struct {
	*program
	port     *Port
	exempt   *ebpf.Map
	ethernet bool
}

func (port *Port) loadTaker(exempt *ebpf.Map, ethernet bool) (*ebpf.Program, error) {
	t := taker{newProgram(port.shared), port, exempt, ethernet}
	t.passReturning()
	t.checkLease()
	t.findIP()
	t.add(asm.JEq.Imm(etherType, wire(unix.ETH_P_IP), ipv4.name), asm.JEq.Imm(etherType, wire(unix.ETH_P_IPV6), ipv6.name))
	t.sortOtherProtocols()
	t.sortIPv4()
	t.sortIPv6()
	for kind := range controlKinds {
		t.spendBudget(kind)
	}
	t.take()
	t.verdict("next", verdictNext)
	t.verdict("drop", verdictDrop)
	return t.load("weir_take")
}

// passReturning lets through what weir has sent back, and removes its tag.
func (t taker) passReturning() {
	t.add(
		asm.LoadMem(asm.R1, skb, skbTCIndex, asm.Word),
		asm.JNE.Imm(asm.R1, t.port.tag, "fresh"),
		asm.StoreMem(skb, skbTCIndex, asm.R0, asm.Word),
	)
	if t.port.ingress {
		t.move(skb, skbPriority, skb, skbScratch)
	}
	t.hold()
	t.label("fresh")
}

// hold spins until the packet's time. This is the last of weir that it passes.
func (t taker) hold() {
	const until, looksLeft = asm.R8, asm.R9
	t.add(asm.LoadMem(until, wordsBase, wordHold, asm.DWord), asm.Mov.Imm(looksLeft, holdLooks))
	t.label("hold")
	t.add(
		asm.FnKtimeGetNs.Call(), asm.JGE.Reg(asm.R0, until, "next"),
		asm.Sub.Imm(looksLeft, 1), asm.JNE.Imm(looksLeft, 0, "hold"), asm.Ja.Label("next"),
	)
}

func (t taker) checkLease() {
	t.add(
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(asm.RFP, stackNow, asm.R0, asm.DWord),
		asm.LoadMem(asm.R1, wordsBase, wordLease, asm.DWord),
		asm.JGE.Reg(asm.R0, asm.R1, "next"),
	)
}

// loadField puts two bytes of the packet, counted from the IP header, into a register.
func (t taker) loadField(to asm.Register, offset int32, failed string) {
	t.call(asm.FnSkbLoadBytes, failed, offsetFrom(ipOffset, offset), stackAddress(stackField), constant(2))
	t.add(asm.LoadMem(to, asm.RFP, stackField, asm.Half))
}

func (t taker) unlessTag(protocol asm.Register, tagged, otherwise string) {
	t.add(asm.JEq.Imm(protocol, wire(unix.ETH_P_8021Q), tagged), asm.JNE.Imm(protocol, wire(unix.ETH_P_8021AD), otherwise))
	t.label(tagged)
}

// findIP sets etherType and ipOffset, looking past the VLAN tags that a frame can carry.
func (t taker) findIP() {
	t.add(asm.LoadMem(etherType, skb, skbProtocol, asm.Word), asm.Mov.Imm(ipOffset, 0))
	if !t.ethernet {
		return
	}
	// The kernel keeps the outermost tag beside the packet, as a rule.
	t.add(asm.Mov.Imm(ipOffset, ethernetLength), asm.LoadMem(asm.R0, skb, skbVLANPresent, asm.Word), asm.JNE.Imm(asm.R0, 0, "look 1"))
	for i := range maxTags {
		t.label(fmt.Sprint("look ", i))
		t.unlessTag(etherType, fmt.Sprint("skip ", i), "found")
		t.loadField(etherType, 2, "next")
		t.add(asm.Add.Imm(ipOffset, tagLength))
	}
	t.unlessTag(etherType, "too many tags", "found")
	t.add(asm.Ja.Label("next"))
	t.label("found")
}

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

// take passes the gate, writes what the trip would lose in front of the packet,
// and sends it to the device.
func (t taker) take() {
	t.label("take")
	t.add(
		asm.Mov.Imm(asm.R1, 1),
		fetchAdd(wordGate, asm.R1),
		asm.JSLT.Imm(asm.R1, 0, "next"),
		asm.StoreMem(asm.RFP, stackFrame+frameNumber, asm.R1, asm.Word),
		asm.StoreImm(asm.RFP, stackFrame+frameSeal, seal, asm.Half),
		asm.StoreMem(asm.RFP, stackFrame+frameEtherType, etherType, asm.Half),
		asm.JEq.Imm(etherType, wire(unix.ETH_P_IPV6), "typed"),
		asm.Mov.Imm(etherType, wire(unix.ETH_P_IP)),
	)
	t.label("typed")
	t.add(asm.StoreMem(asm.RFP, stackFrame+frameProtocol, etherType, asm.Half))
	t.move(asm.RFP, stackFrame+frameMark, skb, skbMark)
	t.move(asm.RFP, stackFrame+framePriority, skb, skbPriority)
	added := int32(frameLength)
	if t.ethernet {
		added -= ethernetLength
		t.popTags()
	}
	t.call(asm.FnSkbChangeHead, "drop", constant(added), constant(0))
	t.call(asm.FnSkbStoreBytes, "drop", constant(0), stackAddress(stackFrame), constant(added), constant(0))
	t.redirect(wordDevice, 0)
}

func (t taker) popTags() {
	for i := range int16(maxTags) {
		slot := stackFrame + frameTags + i*tagLength
		inFrame, pop := fmt.Sprint("in frame ", i), fmt.Sprint("pop ", i)
		t.add(
			asm.LoadMem(asm.R0, skb, skbVLANPresent, asm.Word), asm.JEq.Imm(asm.R0, 0, inFrame),
			asm.LoadMem(asm.R0, skb, skbVLANProtocol, asm.Word), asm.StoreMem(asm.RFP, slot, asm.R0, asm.Half),
			asm.LoadMem(asm.R0, skb, skbVLANControl, asm.Word), asm.Ja.Label(pop),
		)
		t.label(inFrame)
		t.add(asm.LoadMem(asm.R0, skb, skbProtocol, asm.Word))
		t.unlessTag(asm.R0, fmt.Sprint("read ", i), "popped")
		t.call(asm.FnSkbLoadBytes, "drop", constant(ethernetType), stackAddress(int32(slot)), constant(tagLength))
		t.add(asm.LoadMem(asm.R0, asm.RFP, slot+2, asm.Half), asm.HostTo(asm.BE, asm.R0, asm.Half))
		t.label(pop)
		t.add(asm.StoreMem(asm.RFP, slot+2, asm.R0, asm.Half))
		t.call(asm.FnSkbVlanPop, "drop")
	}
	t.label("popped")
}
