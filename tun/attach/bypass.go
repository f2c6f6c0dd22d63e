package attach

import (
	"os"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
)

// carriesPPPoE reports whether the kernel runs a PPPoE session over the interface.
func carriesPPPoE(name string) bool {
	sessions, _ := os.ReadFile("/proc/net/pppoe") // absent without the module
	return slices.Contains(strings.Fields(string(sessions)), name)
}

// bypassingFlowtable names an nftables flowtable that can forward traffic round
// the interface's hooks: in hardware, or from a device below it. On the
// interface itself, a flowtable comes after the hooks.
func bypassingFlowtable(link netlink.Link) (name string, found bool) {
	conn := &nftables.Conn{}
	tables, _ := conn.ListTables() // none without nftables
	for _, table := range tables {
		flowtables, _ := conn.ListFlowtables(table)
		for _, flowtable := range flowtables {
			if flowtable.Flags&nftables.FlowtableFlagsHWOffload != 0 || listsDeviceBelow(flowtable, link) {
				return table.Name + " " + flowtable.Name, true
			}
		}
	}
	return "", false
}

func listsDeviceBelow(flowtable *nftables.Flowtable, link netlink.Link) bool {
	links, _ := netlink.LinkList() // a change that cuts the list short brings another look
	for stack := []netlink.Link{link}; len(stack) > 0; stack = stack[1:] {
		for i, lower := range links {
			if lower == nil || !liesOn(stack[0], lower) {
				continue
			}
			if slices.Contains(flowtable.Devices, lower.Attrs().Name) {
				return true
			}
			stack, links[i] = append(stack, lower), nil
		}
	}
	return false
}

// liesOn reports whether a flowtable on lower can unwrap what is bound for upper.
func liesOn(upper, lower netlink.Link) bool {
	above, below := upper.Attrs(), lower.Attrs()
	switch {
	case above.Index == below.Index:
		return false
	case upper.Type() == "vlan":
		return above.ParentIndex == below.Index
	case upper.Type() == "bridge":
		return below.MasterIndex == above.Index
	case above.EncapType == "ppp":
		return carriesPPPoE(below.Name)
	default:
		// A tunnel's packets may arrive anywhere.
		return above.EncapType == "ipip"
	}
}
