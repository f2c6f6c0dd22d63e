package owner

import (
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
)

// neighbours are the containers that sit on the link itself, by macvlan or
// ipvlan. Nothing in this namespace leads to them, and their addresses look
// like any other host's, so one survey serves all questions for a while.
type neighbours struct {
	byAddress map[netip.Addr]container
	expires   time.Time
}

func (n *neighbours) with(address netip.Addr) container {
	if start := time.Now(); start.After(n.expires) {
		n.survey()
		n.expires = start.Add(max(placeLifetime/2, searchPause*time.Since(start)))
	}
	return n.byAddress[address]
}

func (n *neighbours) survey() {
	n.byAddress = nil
	seen := map[string]bool{"": true}
	for _, pid := range newestProcessesFirst() {
		if c := (container{pid, namespaceOf(pid)}); !seen[c.namespace] {
			seen[c.namespace] = c.enter(func() error { return n.note(c) }) == nil
		}
	}
}

// note runs in the container.
func (n *neighbours) note(c container) error {
	links, err := netlink.LinkList()
	for _, link := range links {
		if link.Type() != "macvlan" && link.Type() != "ipvlan" {
			continue
		}
		addresses, _ := netlink.AddrList(link, netlink.FAMILY_ALL) // an interrupted list is still of use
		for _, a := range addresses {
			address, _ := netip.AddrFromSlice(a.IP)
			remember(&n.byAddress, address.Unmap(), c)
		}
	}
	return err
}
