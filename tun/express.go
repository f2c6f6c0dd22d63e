package tun

import (
	"errors"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// The queues of a device. When the reader falls behind, the kernel drops from
// the one that is full, so a call in the express queue is spared.
const (
	bulkQueue = iota
	expressQueue
	queueCount
)

// udpEnds is a UDP flow's addresses and ports as they stand in its packets,
// padded with zeros.
type udpEnds [36]byte

// endsLayout is where a UDP header directly behind an IP header has them.
type endsLayout struct {
	name                     string
	versionByte, versionMask byte
	protocol, start, length  int32
}

var endsLayouts = [...]endsLayout{{"ipv4", 0x45, 0xff, 9, 12, 12}, {"ipv6", 0x60, 0xf0, 6, 8, 36}}

func (e *udpEnds) setFrom(ip []byte) bool {
	for i := range endsLayouts {
		if l := &endsLayouts[i]; len(ip) >= int(l.start+l.length) && ip[0]&l.versionMask == l.versionByte && ip[l.protocol] == packet.UDP {
			*e = udpEnds{}
			copy(e[:], ip[l.start:l.start+l.length])
			return true
		}
	}
	return false
}

// sorter is the BPF program by which a device chooses the queue, and its list
// of express flows.
type sorter struct {
	flows   *ebpf.Map
	program *ebpf.Program
}

func newSorter(linkHeader int32) (s *sorter, err error) {
	const skb, header, key = asm.R6, -16, -56
	s = &sorter{}
	s.flows, err = ebpf.NewMap(&ebpf.MapSpec{Name: "weir_express", Type: ebpf.Hash, KeySize: uint32(len(udpEnds{})), ValueSize: 1, MaxEntries: maxFavourites})
	if err != nil {
		return nil, err
	}
	load := func(offset, to, length int32) asm.Instructions {
		return asm.Instructions{
			asm.Mov.Reg(asm.R1, skb), asm.Mov.Imm(asm.R2, linkHeader+offset), asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, to),
			asm.Mov.Imm(asm.R4, length), asm.FnSkbLoadBytes.Call(), asm.JNE.Imm(asm.R0, 0, "bulk"),
		}
	}
	code := append(asm.Instructions{asm.Mov.Reg(skb, asm.R1)}, load(0, header, -header)...)
	for offset := int16(key); offset < header; offset += 8 {
		code = append(code, asm.StoreMem(asm.RFP, offset, asm.R0, asm.DWord))
	}
	for _, l := range endsLayouts {
		code = append(code, asm.LoadMem(asm.R0, asm.RFP, header, asm.Byte), asm.And.Imm(asm.R0, int32(l.versionMask)), asm.JEq.Imm(asm.R0, int32(l.versionByte), l.name))
	}
	code = append(code, asm.Ja.Label("bulk"))
	for _, l := range endsLayouts {
		code = append(code, asm.LoadMem(asm.R0, asm.RFP, header+int16(l.protocol), asm.Byte).WithSymbol(l.name), asm.JNE.Imm(asm.R0, packet.UDP, "bulk"))
		code = append(append(code, load(l.start, key, l.length)...), asm.Ja.Label("look up"))
	}
	code = append(code,
		asm.LoadMapPtr(asm.R1, s.flows.FD()).WithSymbol("look up"), asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, key),
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, "bulk"),
		asm.Mov.Imm(asm.R0, expressQueue), asm.Return(),
		asm.Mov.Imm(asm.R0, bulkQueue).WithSymbol("bulk"), asm.Return(),
	)
	if s.program, err = ebpf.NewProgram(&ebpf.ProgramSpec{Name: "weir_sort", Type: ebpf.SocketFilter, License: "MIT", Instructions: code}); err != nil {
		return nil, errors.Join(err, s.flows.Close())
	}
	return s, nil
}

func (s *sorter) attachTo(queue int) error {
	return unix.IoctlSetPointerInt(queue, unix.TUNSETSTEERINGEBPF, s.program.FD())
}

// set lists a flow or takes it off. If that fails, the flow is merely not spared.
func (s *sorter) set(ends *udpEnds, express bool) {
	if express {
		_ = s.flows.Put(unsafe.Pointer(ends), unsafe.Pointer(ends)) // the value does not matter
	} else {
		_ = s.flows.Delete(unsafe.Pointer(ends))
	}
}

func (s *sorter) close() error { return errors.Join(s.program.Close(), s.flows.Close()) }
