package attach

import "github.com/cilium/ebpf/asm"

const (
	// ownPingBits is the rate at which the pings of [Steering.PassPings] may pass.
	ownPingBits = 256_000
	// icmpID is where an echo or a timestamp has its identifier (RFC 792, 4443).
	icmpID = 4
)

// PassPings lets ICMP messages with an identifier go round the devices, so that
// they measure the link and none of the buckets. Zero lets none pass.
func (s *Steering) PassPings(id uint16) {
	for _, port := range []*Port{s.Upload, s.Download} {
		if port != nil {
			port.shared.pingID.Store(uint32(wire(id)))
		}
	}
}

// sortPing decides on an ICMP message.
func (t taker) sortPing(ipLength int32) {
	t.loadField(asm.R0, ipLength+icmpID, "take")
	t.add(
		asm.LoadMem(asm.R1, wordsBase, wordPingID, asm.Word),
		asm.JEq.Imm(asm.R1, 0, "take"),
		asm.JEq.Reg(asm.R0, asm.R1, budgetLabel(ownPing)),
		asm.Ja.Label("take"),
	)
}
