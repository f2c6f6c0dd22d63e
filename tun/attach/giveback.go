package attach

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// loadGiver builds the program on the device. It makes what weir writes into
// the packet that was taken, tags it, and sends it to where it was taken from.
func (port *Port) loadGiver() (*ebpf.Program, error) {
	p := newProgram(port.shared)
	p.call(asm.FnSkbLoadBytes, "drop", constant(0), stackAddress(stackFrame), constant(frameLength))
	p.call(asm.FnSkbAdjustRoom, "drop", constant(ethernetLength-frameLength), constant(unix.BPF_ADJ_ROOM_MAC),
		constant(unix.BPF_F_ADJ_ROOM_FIXED_GSO|unix.BPF_F_ADJ_ROOM_NO_CSUM_RESET))
	p.call(asm.FnSkbStoreBytes, "drop", constant(0), stackAddress(stackFrame+frameEthernet), constant(ethernetLength), constant(0))
	for i := int16(maxTags - 1); i >= 0; i-- {
		slot, absent := stackFrame+frameTags+i*tagLength, fmt.Sprint("no tag ", i)
		p.add(asm.LoadMem(asm.R0, asm.RFP, slot, asm.Half), asm.JEq.Imm(asm.R0, 0, absent))
		p.call(asm.FnSkbVlanPush, "drop", stackHalf(slot), stackHalf(slot+2))
		p.label(absent)
	}
	p.move(skb, skbMark, asm.RFP, stackFrame+frameMark)
	p.move(skb, skbPriority, asm.RFP, stackFrame+framePriority)
	p.add(asm.Mov.Imm(asm.R0, port.tag), asm.StoreMem(skb, skbTCIndex, asm.R0, asm.Word))
	// Checked last, so that a rehearsal runs all of the above.
	p.add(asm.LoadMem(asm.R0, asm.RFP, stackFrame+frameSeal, asm.Half), asm.JNE.Imm(asm.R0, seal, "drop"))
	var flags int32
	if port.ingress {
		flags = unix.BPF_F_INGRESS
		// A redirect to ingress clears the priority; the taker puts it back from here.
		p.move(skb, skbScratch, skb, skbPriority)
	}
	p.redirect(wordTarget, flags)
	p.verdict("drop", verdictDrop)
	return p.load("weir_give")
}
