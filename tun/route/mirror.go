package route

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

// largestRouteMTU is the kernel's cap on a route's MTU.
const largestRouteMTU = math.MaxUint16 - 15

// entry is a stretch of the steered prefixes that the main table treats alike.
type entry struct {
	prefix netip.Prefix
	// exits is empty where traffic is left to the main table.
	exits []*netlink.LinkAttrs
	// sample is a destination that only this entry covers.
	sample netip.Addr
	// source is what the host's own packets carry; it is zero if there is none.
	source netip.Addr
	tuning tuning
}

func (e entry) steered() bool { return len(e.exits) > 0 }

// tuning is what a route tells the sockets that use it.
type tuning struct {
	mtu, mss, hopLimit, initialWindow, initialReceiveWindow int
	mtuLocked                                               bool
	congestionControl                                       string
}

func tuningOf(r *netlink.Route) tuning {
	return tuning{r.MTU, r.AdvMSS, r.Hoplimit, r.InitCwnd, r.InitRwnd, r.MTULock, r.Congctl}
}

func (t tuning) applyTo(r *netlink.Route) {
	r.MTU, r.AdvMSS, r.Hoplimit, r.InitCwnd, r.InitRwnd = t.mtu, t.mss, t.hopLimit, t.initialWindow, t.initialReceiveWindow
	r.MTULock, r.Congctl = t.mtuLocked, t.congestionControl
}

// mirror cuts the prefixes wherever the main table does.
func (n *network) mirror(prefixes []netip.Prefix) []entry {
	cuts := slices.Clone(prefixes)
	for _, prefix := range prefixes {
		cuts = append(cuts, within(n.boundaries, prefix)...)
	}
	var entries []entry
	for _, prefix := range sortPrefixes(cuts) {
		entries = append(entries, n.describe(prefix))
	}
	return entries
}

func (n *network) describe(prefix netip.Prefix) entry {
	route, exits := n.lookup(prefix)
	if len(exits) == 0 {
		return entry{prefix: prefix}
	}
	e := entry{prefix: prefix, exits: exits, tuning: tuningOf(route)}
	e.sample = cmp.Or(sampleAddress(prefix, n.holes), prefix.Addr())
	e.source = cmp.Or(toAddr(route.Src), preferredSource(e.sample, exits[0]))
	if e.tuning.mtu == 0 {
		e.tuning.mtu = largestRouteMTU
		for _, exit := range exits {
			e.tuning.mtu = min(e.tuning.mtu, linkMTU(exit, prefix.Addr()))
		}
	}
	return e
}

// preferredSource asks the kernel which source it picks. Naming the interface
// keeps the question out of the mirror.
func preferredSource(destination netip.Addr, exit *netlink.LinkAttrs) netip.Addr {
	routes, err := netlink.RouteGetWithOptions(destination.AsSlice(), &netlink.RouteGetOptions{OifIndex: exit.Index})
	if err != nil || len(routes) == 0 {
		return netip.Addr{}
	}
	// A link-local source is not valid on a route through another device.
	if source := toAddr(routes[0].Src); source.Is4() || !source.IsLinkLocalUnicast() {
		return source
	}
	return netip.Addr{}
}

// linkMTU allows for IPv6's own MTU, which router advertisements can lower.
func linkMTU(link *netlink.LinkAttrs, destination netip.Addr) int {
	if destination.Is6() {
		if mtu, err := ipv6Setting(link.Name, "mtu").read(); err == nil {
			return mtu
		}
	}
	return link.MTU
}

func (s *Steering) syncMirror(entries []entry) (bool, error) {
	s.mirrored = entries
	table := s.table(mirrorTable)
	var routes []netlink.Route
	for _, e := range entries {
		route := newRoute(table, e.prefix, 0)
		if e.steered() {
			route = newRoute(table, e.prefix, s.device.Index())
			route.Src = e.source.AsSlice()
			e.tuning.applyTo(&route)
		}
		routes = append(routes, route)
	}
	return syncTable(table, routes)
}
