package attach

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

// maxExempt bounds the prefixes, those of the interface included.
const maxExempt = 1 << 17

// exemptKey is a key of the prefix tree. The version is part of the prefix, so
// that ::/0 does not cover IPv4.
type exemptKey struct {
	Length, Version uint32
	Address         [16]byte
}

const (
	keyLength, keyVersion, keyAddress = 0, 4, 8
	keyVersionBits                    = 32
)

func keyOf(prefix netip.Prefix) exemptKey {
	key := exemptKey{Length: uint32(keyVersionBits + prefix.Bits()), Version: uint32(ipv6.version)}
	if prefix.Addr().Is4() {
		key.Version = uint32(ipv4.version)
	}
	copy(key.Address[:], prefix.Addr().AsSlice())
	return key
}

// exemptions are the remote prefixes that the hooks let pass.
type exemptions struct {
	tree  *ebpf.Map
	fixed []netip.Prefix
	lan   []netip.Prefix
}

func newExemptions(fixed []netip.Prefix) (*exemptions, error) {
	tree, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: "weir_exempt", Type: ebpf.LPMTrie, Flags: unix.BPF_F_NO_PREALLOC,
		KeySize: keyAddress + 16, ValueSize: 1, MaxEntries: maxExempt,
	})
	if err != nil {
		return nil, noBPF("prefix trees", err)
	}
	e := &exemptions{tree: tree, fixed: fixed}
	return e, e.add(fixed)
}

func (e *exemptions) add(prefixes []netip.Prefix) error {
	for _, prefix := range prefixes {
		if err := e.tree.Put(keyOf(prefix), uint8(1)); err != nil {
			return fmt.Errorf("exempt %s: %w", prefix, err)
		}
	}
	return nil
}

// followLAN exempts the interface's own prefixes as they are now. Those of a
// bridge's or a bond's port are on its master.
func (e *exemptions) followLAN(link netlink.Link) error {
	if master := link.Attrs().MasterIndex; master != 0 {
		if owner, err := netlink.LinkByIndex(master); err == nil && owner.Type() != "vrf" {
			link = owner
		}
	}
	addresses, err := rtnl.Dump(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("list the addresses of %s: %w", link.Attrs().Name, err)
	}
	var lan []netip.Prefix
	for _, address := range addresses {
		lan = append(lan, rtnl.Prefix(address.IPNet))
	}
	slices.SortFunc(lan, netip.Prefix.Compare)
	if lan = slices.Compact(lan); slices.Equal(lan, e.lan) {
		return nil
	}
	for _, prefix := range e.lan {
		if !slices.Contains(lan, prefix) && !slices.Contains(e.fixed, prefix) {
			_ = e.tree.Delete(keyOf(prefix)) // fails only if it is not there
		}
	}
	e.lan = lan
	return e.add(lan)
}
