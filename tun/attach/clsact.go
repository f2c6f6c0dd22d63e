package attach

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun/claim"
	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

const (
	// Filters outlive a killed daemon, and are known by handle and name.
	filterHandle         = 0x77656972 // "weir"
	takerName, giverName = "weir", "weir-return"
	// firstPriority puts a filter ahead of all others.
	firstPriority = 1
)

// filterHook is a hook for kernels without tcx.
type filterHook struct{ filter *netlink.BpfFilter }

func (at place) parent() uint32 {
	if at.ingress {
		return netlink.HANDLE_MIN_INGRESS
	}
	return netlink.HANDLE_MIN_EGRESS
}

func linkAt(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

func addFilter(at place, program *ebpf.Program, name string) (hook, error) {
	if err := needQdisc(at.index); err != nil {
		return nil, err
	}
	h := filterHook{&netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: at.index, Parent: at.parent(), Handle: filterHandle, Priority: firstPriority, Protocol: unix.ETH_P_ALL},
		Fd:          program.FD(), Name: name, DirectAction: true,
	}}
	switch err := netlink.FilterReplace(h.filter); {
	case errors.Is(err, unix.EINVAL):
		removeOwnQdisc(at.index)
		return nil, errors.New("another tc filter has priority 1, and traffic could get past weir behind it; give that one a higher number")
	case err != nil:
		removeOwnQdisc(at.index)
		return nil, noBPF("filters (cls_bpf)", err)
	}
	return h, nil
}

// filtersOn lists the filters on both sides; none, if the interface is gone.
func filtersOn(index int) []netlink.Filter {
	egress, _ := netlink.FilterList(linkAt(index), netlink.HANDLE_MIN_EGRESS)
	ingress, _ := netlink.FilterList(linkAt(index), netlink.HANDLE_MIN_INGRESS)
	return append(egress, ingress...)
}

// ours returns a filter as weir's, or nil.
func ours(filter netlink.Filter) *netlink.BpfFilter {
	if f, ok := filter.(*netlink.BpfFilter); ok && f.Handle == filterHandle && strings.HasPrefix(f.Name, takerName) {
		return f
	}
	return nil
}

func (h filterHook) intact() bool {
	return slices.ContainsFunc(filtersOn(h.filter.LinkIndex), func(f netlink.Filter) bool {
		return ours(f) != nil && f.Attrs().Parent == h.filter.Parent
	})
}

func (h filterHook) remove() error {
	if h.intact() {
		if err := netlink.FilterDel(&netlink.BpfFilter{FilterAttrs: h.filter.FilterAttrs, Fd: -1}); err != nil && h.intact() {
			return fmt.Errorf("remove a tc filter: %w", err)
		}
	}
	return nil
}

// Cleanup removes the filters and qdiscs that daemons left in this network
// namespace. They pass all traffic, as their lease has run out.
func Cleanup() error {
	links, err := rtnl.Dump(netlink.LinkList)
	for _, link := range links {
		index := link.Attrs().Index
		if claim.Held(indexLock(index)) {
			continue
		}
		for _, filter := range filtersOn(index) {
			if f := ours(filter); f != nil && !strings.HasPrefix(f.Name, giverName) {
				err = errors.Join(err, filterHook{f}.remove())
			}
		}
		removeOwnQdisc(index)
	}
	if err != nil {
		return fmt.Errorf("clear weir's tc filters: %w", err)
	}
	return nil
}
