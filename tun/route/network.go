package route

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

// network is a snapshot of the host's own routing.
type network struct {
	links map[int]*netlink.LinkAttrs
	// routes holds the main table's preferred route to each destination.
	routes map[netip.Prefix]*netlink.Route
	// boundaries lists, sorted, every prefix inside which routing may differ
	// from that around it.
	boundaries []netip.Prefix
	// holes lists, sorted, the boundaries and the addresses unfit for a sample.
	holes []netip.Prefix
	local map[netip.Prefix]bool
}

func listLinks() (map[int]*netlink.LinkAttrs, error) {
	list, err := rtnl.Dump(netlink.LinkList)
	if err != nil {
		return nil, fmt.Errorf("list interfaces: %w", err)
	}
	links := map[int]*netlink.LinkAttrs{}
	for _, link := range list {
		links[link.Attrs().Index] = link.Attrs()
	}
	return links, nil
}

func readNetwork() (*network, error) {
	routes, err := listRoutes(unix.RT_TABLE_UNSPEC)
	if err != nil {
		return nil, err
	}
	n := &network{routes: map[netip.Prefix]*netlink.Route{}, local: map[netip.Prefix]bool{}}
	if n.links, err = listLinks(); err != nil {
		return nil, err
	}
	n.boundaries = append([]netip.Prefix{uniqueLocal}, unforwardable...)
	for _, route := range routes {
		prefix := rtnl.Prefix(route.Dst)
		switch {
		case prefix.Addr().Is4In6():
			// No packet carries such an address, and netlink would mirror it as IPv4.
		case route.Table == unix.RT_TABLE_LOCAL:
			n.local[prefix] = true
			n.holes = append(n.holes, prefix)
		case route.Table == unix.RT_TABLE_MAIN && route.Tos == 0 && route.Flags&unix.RTNH_F_DEAD == 0:
			if best := n.routes[prefix]; best == nil || uint32(route.Priority) < uint32(best.Priority) {
				n.routes[prefix] = &route
			}
			n.boundaries = append(n.boundaries, prefix)
		}
	}
	n.boundaries = sortPrefixes(n.boundaries)
	n.holes = sortPrefixes(append(append(n.holes, reservedIPv6), n.boundaries...))
	return n, nil
}

// lookup returns the main table's route for a whole prefix and the interfaces
// that it leaves through. There are none if it forwards nothing.
func (n *network) lookup(prefix netip.Prefix) (route *netlink.Route, exits []*netlink.LinkAttrs) {
	for bits := prefix.Bits(); bits >= 0 && route == nil; bits-- {
		route = n.routes[netip.PrefixFrom(prefix.Addr(), bits).Masked()]
	}
	if route == nil || route.Type != unix.RTN_UNICAST || anyCovers(unforwardable, prefix) || n.local[prefix] {
		return nil, nil
	}
	for _, hop := range append([]*netlink.NexthopInfo{{LinkIndex: route.LinkIndex}}, route.MultiPath...) {
		if link := n.links[hop.LinkIndex]; link != nil && hop.Flags&unix.RTNH_F_DEAD == 0 {
			exits = append(exits, link)
		}
	}
	return route, exits
}
