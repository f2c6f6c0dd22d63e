package attach

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// Offsets in struct __sk_buff (include/uapi/linux/bpf.h).
const (
	skbLength       = 0
	skbMark         = 8
	skbProtocol     = 16
	skbVLANPresent  = 20
	skbVLANControl  = 24
	skbVLANProtocol = 28
	skbPriority     = 32
	skbTCIndex      = 44
	skbScratch      = 48 // cb[0]
	skbGSOSize      = 176
)

// Verdicts that mean the same to tcx and to clsact.
const (
	verdictNext = -1
	verdictDrop = 2
)

// Registers that keep their meaning through a program.
const (
	skb       = asm.R6
	wordsBase = asm.R7
	ipOffset  = asm.R8
	etherType = asm.R9
)

// Places on the stack. The frame is offset by two, which aligns its words.
const (
	stackFrame  = -62
	stackHeader = -104 // the IP header
	stackKey    = -128 // for the exempt prefixes
	stackNow    = -136
	stackField  = -144 // two bytes of the packet
	stackBottom = stackField
)

// program is BPF under construction.
type program struct {
	instructions asm.Instructions
	pending      []string // labels for the next instruction
}

// newProgram starts with the registers set and the stack cleared.
func newProgram(s *shared) *program {
	p := &program{}
	p.add(asm.Mov.Reg(skb, asm.R1), asm.LoadMapValue(wordsBase, s.array.FD(), 0), asm.Mov.Imm(asm.R0, 0))
	for offset := int16(stackBottom); offset < 0; offset += 8 {
		p.add(asm.StoreMem(asm.RFP, offset, asm.R0, asm.DWord))
	}
	return p
}

func (p *program) add(instructions ...asm.Instruction) {
	for _, instruction := range instructions {
		if len(p.pending) > 0 {
			instruction, p.pending = instruction.WithSymbol(p.pending[0]), nil
		}
		p.instructions = append(p.instructions, instruction)
	}
}

func (p *program) label(name string) {
	if len(p.pending) > 0 {
		p.add(asm.Ja.Label(name)) // an instruction has room for one label
	}
	p.pending = []string{name}
}

// call passes the packet and then the arguments to a helper, and jumps if it fails.
func (p *program) call(helper asm.BuiltinFunc, failed string, arguments ...argument) {
	p.add(asm.Mov.Reg(asm.R1, skb))
	for i, argument := range arguments {
		p.add(argument(asm.R2 + asm.Register(i))...)
	}
	p.add(helper.Call(), asm.JNE.Imm(asm.R0, 0, failed))
}

// argument puts a value into a register.
type argument func(asm.Register) asm.Instructions

func constant(n int32) argument {
	return func(r asm.Register) asm.Instructions { return asm.Instructions{asm.Mov.Imm(r, n)} }
}

func offsetFrom(base asm.Register, n int32) argument {
	return func(r asm.Register) asm.Instructions {
		return asm.Instructions{asm.Mov.Reg(r, base), asm.Add.Imm(r, n)}
	}
}

func stackAddress(offset int32) argument { return offsetFrom(asm.RFP, offset) }

func stackHalf(offset int16) argument {
	return func(r asm.Register) asm.Instructions {
		return asm.Instructions{asm.LoadMem(r, asm.RFP, offset, asm.Half)}
	}
}

// move copies four bytes in memory, through R0.
func (p *program) move(to asm.Register, toOffset int16, from asm.Register, fromOffset int16) {
	p.add(asm.LoadMem(asm.R0, from, fromOffset, asm.Word), asm.StoreMem(to, toOffset, asm.R0, asm.Word))
}

// fetchAdd adds a register to a word atomically, and leaves the old word in the register.
func fetchAdd(word int16, r asm.Register) asm.Instruction {
	instruction := asm.FetchAdd.Mem(wordsBase, r, asm.DWord, word)
	// Without this, cilium/ebpf v0.22 encodes a plain add.
	instruction.Constant = unix.BPF_ADD | unix.BPF_FETCH
	return instruction
}

// redirect ends the program by sending the packet to the interface named in a word.
func (p *program) redirect(word int16, flags int32) {
	p.add(asm.LoadMem(asm.R1, wordsBase, word, asm.Word), asm.Mov.Imm(asm.R2, flags), asm.FnRedirect.Call(), asm.Return())
}

func (p *program) verdict(label string, verdict int32) {
	p.label(label)
	p.add(asm.Mov.Imm(asm.R0, verdict), asm.Return())
}

func (p *program) load(name string) (*ebpf.Program, error) {
	loaded, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: name, Type: ebpf.SchedCLS, License: "MIT", Instructions: p.instructions})
	switch {
	case err == nil:
		return loaded, nil
	case !trustedByVerifier():
		err = unix.EPERM
	}
	return nil, noBPF("tc programs with atomic operations (Linux 5.13)", err)
}

// trustedByVerifier reports whether the process has CAP_PERFMON, or what includes it.
// Without that, all but recent kernels refuse loops and narrow writes to the stack.
func trustedByVerifier() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || (uint64(sets[1].Effective)<<32|uint64(sets[0].Effective))&(1<<unix.CAP_PERFMON|1<<unix.CAP_SYS_ADMIN) != 0
}

// wire returns what a load of these two big-endian bytes gives on this machine.
func wire(v uint16) int32 {
	return int32(binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, v)))
}

func noBPF(feature string, err error) error {
	if errors.Is(err, unix.EPERM) {
		return errors.New("cannot attach: BPF is not permitted here; grant CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN in the host's user namespace, or use --route, which needs no BPF")
	}
	return fmt.Errorf("cannot attach: this kernel lacks BPF %s (%w); use --route, which needs no BPF", feature, err)
}
