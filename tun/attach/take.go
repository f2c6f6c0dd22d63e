package attach

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// holdLooks is how often a held packet may look at the clock: 15 µs where that is fastest.
const holdLooks = 1000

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
