package e2e_test

import (
	"fmt"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Offsets in struct __sk_buff.
const skbLength, skbMark, skbPriority = 0, 8, 32

// countOnWAN adds a tc filter, as another tool would, and returns a function that takes its
// count of the packets whose fields have the given values.
func (a *attachLab) countOnWAN(parent uint32, fields map[int16]int32) (take func() uint64) {
	a.t.Helper()
	const nextFilter = -1
	counter, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 8, MaxEntries: 1})
	must(a.t, err)
	a.t.Cleanup(func() { counter.Close() })
	var code asm.Instructions
	for offset, value := range fields {
		code = append(code, asm.LoadMem(asm.R0, asm.R1, offset, asm.Word), asm.JNE.Imm(asm.R0, value, "done"))
	}
	code = append(code,
		asm.LoadMapValue(asm.R1, counter.FD(), 0), asm.Mov.Imm(asm.R0, 1), asm.StoreXAdd(asm.R1, asm.R0, asm.DWord),
		asm.Mov.Imm(asm.R0, nextFilter).WithSymbol("done"), asm.Return())
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: code, License: "MIT"})
	must(a.t, err)
	defer program.Close()
	must(a.t, a.Router.Do(func() error {
		wan, err := netlink.LinkByName("wan")
		if err != nil {
			return err
		}
		return netlink.FilterAdd(&netlink.BpfFilter{
			FilterAttrs: netlink.FilterAttrs{LinkIndex: wan.Attrs().Index, Parent: parent, Handle: 1, Priority: 10, Protocol: unix.ETH_P_ALL},
			Fd:          program.FD(), Name: "other", DirectAction: true,
		})
	}))
	return func() (count uint64) {
		must(a.t, counter.Lookup(uint32(0), &count))
		must(a.t, counter.Put(uint32(0), uint64(0)))
		return count
	}
}

func TestAttachShowsOtherFiltersEachPacketOnceWithItsMarkAndPriority(t *testing.T) {
	t.Parallel()
	// Only marked packets have a route to the server.
	const policyRouting = `tc qdisc add dev wan clsact
		nft 'add table inet other; add chain inet other in { type filter hook prerouting priority mangle; }
			add rule inet other in iifname lan meta mark set 0x71234567
			add chain inet other out { type filter hook postrouting priority mangle; }; add rule inet other out meta priority set 1:5'
		ip route delete default; ip route add default via 198.51.100.1 table 7; ip rule add fwmark 0x71234567 table 7
		ip route delete ::/0; ip route add ::/0 via 2001:db8:1::1 table 7; ip -6 rule add fwmark 0x71234567 table 7`
	const frameBytes = 14 + 200
	withEachHook(t, policyRouting, func(t *testing.T, a *attachLab) {
		seen := map[bool]func() uint64{
			false: a.countOnWAN(netlink.HANDLE_MIN_EGRESS, map[int16]int32{skbLength: frameBytes, skbMark: 0x71234567, skbPriority: 1<<16 | 5}),
			true:  a.countOnWAN(netlink.HANDLE_MIN_INGRESS, map[int16]int32{skbLength: frameBytes}),
		}
		wantUnchanged := a.rememberState()
		daemon := a.attach(pacedLink)
		for _, p := range a.forwarded() {
			despiteStalls(t, func() error {
				err := a.limited(p)
				if count := seen[p.download](); count != burstPackets {
					return fmt.Errorf("%v: the other filter saw %d of %d packets", p, count, burstPackets)
				}
				return err
			})
		}
		must(t, daemon.Stop())
		wantUnchanged()
	})
}
