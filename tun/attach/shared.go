package attach

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// gateClosed is the bit of the gate that makes the hook let everything pass.
const gateClosed = 1 << 63

// words is what one direction's programs and its loop both see.
type words struct {
	// lease is the reading of the monotonic clock, in nanoseconds, until which
	// the hook takes packets.
	lease atomic.Uint64
	// gate counts the packets that the hook has taken.
	gate atomic.Uint64
	// hold is the reading of that clock before which no packet is sent on.
	hold atomic.Uint64
	// pppoe is set once a PPPoE frame has passed unshaped.
	pppoe atomic.Uint64
	// budgets holds when each kind of control traffic will have paid for its past.
	budgets [controlKinds]uint64
	// device and target are the indexes of weir's device and of the interface.
	device, target atomic.Uint32
	// pingID is the identifier of the pings that pass, as it is on the wire.
	pingID atomic.Uint32
	// controlByteTime is the nanoseconds that a byte takes from its budget.
	controlByteTime atomic.Uint32
}

const (
	wordLease   = int16(unsafe.Offsetof(words{}.lease))
	wordGate    = int16(unsafe.Offsetof(words{}.gate))
	wordHold    = int16(unsafe.Offsetof(words{}.hold))
	wordPPPoE   = int16(unsafe.Offsetof(words{}.pppoe))
	wordBudgets = int16(unsafe.Offsetof(words{}.budgets))
	wordDevice  = int16(unsafe.Offsetof(words{}.device))
	wordTarget  = int16(unsafe.Offsetof(words{}.target))
	wordPingID  = int16(unsafe.Offsetof(words{}.pingID))

	wordControlByteTime = int16(unsafe.Offsetof(words{}.controlByteTime))
)

// shared is a BPF array of one element, mapped into this process.
type shared struct {
	*words
	array  *ebpf.Map
	memory []byte
}

func newShared() (*shared, error) {
	array, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: "weir_words", Type: ebpf.Array, Flags: unix.BPF_F_MMAPABLE,
		KeySize: 4, ValueSize: uint32(unsafe.Sizeof(words{})), MaxEntries: 1,
	})
	if err != nil {
		return nil, noBPF("memory-mapped arrays", err)
	}
	memory, err := unix.Mmap(array.FD(), 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(noBPF("memory-mapped arrays", err), array.Close())
	}
	return &shared{words: (*words)(unsafe.Pointer(&memory[0])), array: array, memory: memory}, nil
}

func (s *shared) close() error { return errors.Join(unix.Munmap(s.memory), s.array.Close()) }
