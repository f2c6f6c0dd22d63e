package ping

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// ExitAcross names the interface for probes that must cross the given one:
// itself, the bridge or bond that it is a port of, or a VLAN on either by which
// the host is routed.
func ExitAcross(name string, host netip.Addr) (string, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return "", fmt.Errorf("find %s: %w", name, err)
	}
	if master, err := netlink.LinkByIndex(link.Attrs().MasterIndex); err == nil && master.Type() != "vrf" {
		link = master
	}
	if routed, _, err := routeTo(host, nil); err == nil && routed.Type() == "vlan" && routed.Attrs().ParentIndex == link.Attrs().Index {
		link = routed
	}
	return link.Attrs().Name, nil
}

// ExitBehind names the interface for probes that must go round a device which
// routes lead into: the one that its packets leave by once they are written back.
func ExitBehind(device string, host netip.Addr) (string, error) {
	link, route, err := routeTo(host, nil)
	if err == nil && link.Attrs().Name == device {
		link, _, err = routeTo(host, &netlink.RouteGetOptions{Iif: device, SrcAddr: route.Src})
	}
	if err != nil {
		return "", fmt.Errorf("find the route: %w", err)
	}
	return link.Attrs().Name, nil
}

func routeTo(host netip.Addr, options *netlink.RouteGetOptions) (netlink.Link, *netlink.Route, error) {
	routes, err := netlink.RouteGetWithOptions(host.AsSlice(), options)
	if err != nil {
		return nil, nil, err
	}
	if len(routes) == 0 {
		return nil, nil, fmt.Errorf("none leads to %s", host)
	}
	link, err := netlink.LinkByIndex(routes[0].LinkIndex)
	return link, &routes[0], err
}
