package owner

import (
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// maker is the hooks' note of who made a socket.
type maker struct {
	At, Cgroup, Cookie uint64
	PID, UID           uint32
	Comm               [commLength + 1]byte // of the thread
}

const (
	makerSize = int16(unsafe.Sizeof(maker{}))

	// Offsets in struct bpf_sock and struct __sk_buff (linux/bpf.h).
	sockProtocol, sockSourcePort, skbSocket = 12, 44, 168

	stackMaker = -makerSize
	stackKey   = stackMaker - 8
)

func stackAddress(r asm.Register, offset int16) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, int32(offset))}
}

// store puts the value at R3 into a map, under the key on the stack.
func store(m *ebpf.Map) asm.Instructions {
	return append(stackAddress(asm.R2, stackKey), asm.LoadMapPtr(asm.R1, m.FD()), asm.Mov.Imm(asm.R4, unix.BPF_ANY), asm.FnMapUpdateElem.Call())
}

// allow is the only way out of either hook.
func allow() asm.Instructions {
	return asm.Instructions{asm.Mov.Imm(asm.R0, 1).WithSymbol("allow"), asm.Return()}
}

// onCreate notes the maker of each socket of one network namespace by its
// cookie, and on a UDP socket itself.
func (w *Watch) onCreate(namespace uint64) []asm.Instructions {
	var m maker
	field := func(offset uintptr) int16 { return stackMaker + int16(offset) }
	return []asm.Instructions{
		{
			asm.Mov.Reg(asm.R6, asm.R1),
			asm.FnGetNetnsCookie.Call(), asm.LoadImm(asm.R1, int64(namespace), asm.DWord), asm.JNE.Reg(asm.R0, asm.R1, "allow"),
			asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.RFP, field(unsafe.Offsetof(m.At)), asm.R0, asm.DWord),
			asm.FnGetCurrentCgroupId.Call(), asm.StoreMem(asm.RFP, field(unsafe.Offsetof(m.Cgroup)), asm.R0, asm.DWord),
			asm.FnGetCurrentPidTgid.Call(), asm.RSh.Imm(asm.R0, 32), asm.StoreMem(asm.RFP, field(unsafe.Offsetof(m.PID)), asm.R0, asm.Word),
			asm.FnGetCurrentUidGid.Call(), asm.StoreMem(asm.RFP, field(unsafe.Offsetof(m.UID)), asm.R0, asm.Word),
		},
		stackAddress(asm.R1, field(unsafe.Offsetof(m.Comm))),
		{
			asm.Mov.Imm(asm.R2, int32(len(m.Comm))), asm.FnGetCurrentComm.Call(),
			asm.Mov.Reg(asm.R1, asm.R6), asm.FnGetSocketCookie.Call(), asm.StoreMem(asm.RFP, stackKey, asm.R0, asm.DWord),
			asm.StoreMem(asm.RFP, field(unsafe.Offsetof(m.Cookie)), asm.R0, asm.DWord),
		},
		stackAddress(asm.R3, stackMaker), store(w.byCookie),
		{asm.LoadMem(asm.R0, asm.R6, sockProtocol, asm.Word), asm.JNE.Imm(asm.R0, unix.IPPROTO_UDP, "allow")},
		stackAddress(asm.R3, stackMaker),
		{asm.LoadMapPtr(asm.R1, w.unsent.FD()), asm.Mov.Reg(asm.R2, asm.R6), asm.Mov.Imm(asm.R4, unix.BPF_SK_STORAGE_GET_F_CREATE), asm.FnSkStorageGet.Call()},
		allow(),
	}
}

// onSend files that note under the socket's port at its first datagram, as the
// socket may be closed before weir sees it. Other namespaces' sockets have no note.
func (w *Watch) onSend() []asm.Instructions {
	return []asm.Instructions{
		{
			asm.LoadMem(asm.R1, asm.R1, skbSocket, asm.DWord), asm.JEq.Imm(asm.R1, 0, "allow"),
			asm.FnSkFullsock.Call(), asm.JEq.Imm(asm.R0, 0, "allow"), asm.Mov.Reg(asm.R6, asm.R0),
			asm.LoadMapPtr(asm.R1, w.unsent.FD()), asm.Mov.Reg(asm.R2, asm.R6), asm.Mov.Imm(asm.R3, 0), asm.Mov.Imm(asm.R4, 0),
			asm.FnSkStorageGet.Call(), asm.JEq.Imm(asm.R0, 0, "allow"), asm.Mov.Reg(asm.R3, asm.R0),
			asm.LoadMem(asm.R0, asm.R6, sockSourcePort, asm.Word), asm.StoreMem(asm.RFP, stackKey, asm.R0, asm.DWord),
		},
		store(w.byPort),
		{asm.LoadMapPtr(asm.R1, w.unsent.FD()), asm.Mov.Reg(asm.R2, asm.R6), asm.FnSkStorageDelete.Call()},
		allow(),
	}
}
