package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// tunEncapsulation is netlink's word for ARPHRD_NONE.
const tunEncapsulation = "none"

// Cleanup removes the rules, routes and nftables tables of daemons that are
// gone from this network namespace, and restores the settings that they
// changed. It leaves running daemons alone.
func Cleanup() error {
	links, err := listLinks()
	if err == nil {
		err = errors.Join(removeAbandonedRules(links), removeAbandonedChains(links))
	}
	// The ledger is among the routes, and stays until it has been acted on.
	if err == nil {
		err = restoreReversePath(links)
	}
	if err == nil {
		err = removeAbandonedRoutes(links)
	}
	if err != nil {
		return fmt.Errorf("clear weir's routing: %w", err)
	}
	return nil
}

// abandoned reports whether a table is weir's and its device is gone.
func abandoned(table int, links map[int]*netlink.LinkAttrs) bool {
	device, _, ok := tableOwner(table)
	return ok && links[device] == nil
}

func removeAbandonedRules(links map[int]*netlink.LinkAttrs) (err error) {
	// A dead device's name may have passed to one of another kind, such as the
	// TAP device of a daemon that attaches.
	present := slices.DeleteFunc(slices.Collect(maps.Values(links)), func(link *netlink.LinkAttrs) bool { return link.EncapType != tunEncapsulation })
	for _, family := range bothFamilies {
		rules, failed := listRules(family)
		err = errors.Join(err, failed)
		for _, rule := range rules {
			detached := namesDevice(&rule) &&
				!slices.ContainsFunc(present, func(link *netlink.LinkAttrs) bool { return link.Name == rule.IifName })
			if detached || rule.Protocol == unix.RTPROT_KERNEL && abandoned(rule.Table, links) {
				err = errors.Join(err, deleteRule(&rule))
			}
		}
	}
	return err
}

func removeAbandonedRoutes(links map[int]*netlink.LinkAttrs) error {
	routes, err := listRoutes(unix.RT_TABLE_UNSPEC)
	for _, route := range routes {
		if route.Protocol == unix.RTPROT_KERNEL && route.Type == unix.RTN_THROW && abandoned(route.Table, links) {
			err = errors.Join(err, deleteRoute(&route))
		}
	}
	return err
}
