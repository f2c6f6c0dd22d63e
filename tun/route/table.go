package route

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

// tableKind tells apart the routing tables that each device owns.
type tableKind int

const (
	// mirrorTable steers the traffic. No rule leads to the others.
	mirrorTable tableKind = iota
	// claimTable lists the prefixes, for other daemons to see.
	claimTable
	// ledgerTable records the settings to restore.
	ledgerTable
	tableKinds
)

// Tables are numbered from firstTable by the index of their device.
const (
	firstTable = 2_000_000_000
	lastTable  = 2_100_000_000
)

var bothFamilies = []int{unix.AF_INET, unix.AF_INET6}

func (s *Steering) table(kind tableKind) int {
	return firstTable + s.device.Index()*int(tableKinds) + int(kind)
}

// tableOwner returns the device index and kind of one of weir's tables.
func tableOwner(table int) (device int, kind tableKind, ok bool) {
	offset := table - firstTable
	return offset / int(tableKinds), tableKind(offset % int(tableKinds)), table >= firstTable && table < lastTable
}

// listRoutes returns the IP routes of a table, or of all for RT_TABLE_UNSPEC.
func listRoutes(table int) ([]netlink.Route, error) {
	routes, err := rtnl.Dump(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: table}, netlink.RT_FILTER_TABLE)
	})
	if err != nil {
		return nil, fmt.Errorf("list routes: %w", err)
	}
	return slices.DeleteFunc(routes, func(r netlink.Route) bool { return !slices.Contains(bothFamilies, r.Family) }), nil
}

// listOwned returns the routes in every daemon's table of one kind.
func listOwned(kind tableKind) ([]netlink.Route, error) {
	routes, err := listRoutes(unix.RT_TABLE_UNSPEC)
	return slices.DeleteFunc(routes, func(r netlink.Route) bool {
		_, found, ok := tableOwner(r.Table)
		return !ok || found != kind || r.Protocol != unix.RTPROT_KERNEL
	}), err
}

// newRoute returns a route through a device, or for device 0 one that passes
// the lookup on to the next rule. Network managers leave "protocol kernel" alone.
func newRoute(table int, prefix netip.Prefix, device int) netlink.Route {
	route := netlink.Route{
		Table: table, Dst: toIPNet(prefix), LinkIndex: device, Priority: 1,
		Protocol: unix.RTPROT_KERNEL, Type: unix.RTN_UNICAST,
	}
	if device == 0 {
		route.Type = unix.RTN_THROW
	}
	return route
}

// routeKey is what makes two of weir's routes the same.
type routeKey struct {
	prefix netip.Prefix
	source netip.Addr
	kind   int
	metric int
	tuning tuning
}

func keyOf(r *netlink.Route) routeKey {
	return routeKey{rtnl.Prefix(r.Dst), toAddr(r.Src), r.Type, r.Priority, tuningOf(r)}
}

// syncTable makes a table hold exactly the wanted routes. It leaves those that
// are right untouched, since learnt path MTUs hang on them.
func syncTable(table int, wanted []netlink.Route) (changed bool, err error) {
	present, err := listRoutes(table)
	if err != nil {
		return false, err
	}
	found := map[routeKey]bool{}
	for i := range present {
		found[keyOf(&present[i])] = true
	}
	metrics := map[netip.Prefix]int{}
	// Inner prefixes go first, so that no exception is missing for a moment.
	for _, route := range slices.Backward(wanted) {
		metrics[rtnl.Prefix(route.Dst)] = route.Priority
		if !found[keyOf(&route)] {
			changed = true
			if failed := netlink.RouteReplace(&route); failed != nil {
				err = fmt.Errorf("add a route to %s: %w", route.Dst, failed)
			}
		}
	}
	for _, route := range present {
		if metric, ok := metrics[rtnl.Prefix(route.Dst)]; !ok || metric != route.Priority {
			changed = true
			err = errors.Join(err, deleteRoute(&route))
		}
	}
	return changed, err
}

func flushTable(table int) error {
	_, err := syncTable(table, nil)
	return err
}

func deleteRoute(r *netlink.Route) error {
	err := netlink.RouteDel(&netlink.Route{Table: r.Table, Dst: r.Dst, Priority: r.Priority, Scope: netlink.SCOPE_NOWHERE})
	if err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("remove the route to %s: %w", r.Dst, err)
	}
	return nil
}
