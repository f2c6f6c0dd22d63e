package route

import (
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// deviceAddress is there because any rp_filter drops what arrives on a device
// without an IPv4 address. It is local anyway, and never picked as a source.
var deviceAddress = netip.MustParsePrefix("127.255.255.254/32")

// syncDevice keeps the device large enough, and forwarding what weir writes.
func (s *Steering) syncDevice(entries []entry) (changed bool, err error) {
	link, err := netlink.LinkByIndex(s.device.Index())
	if err != nil {
		return false, err
	}
	mtu := leastDeviceMTU
	for _, e := range entries {
		mtu = max(mtu, e.tuning.mtu)
	}
	if link.Attrs().MTU < mtu {
		changed = true
		if err := netlink.LinkSetMTU(link, mtu); err != nil {
			return false, err
		}
	}
	settings := map[setting]int{}
	if slices.Contains(s.families(), unix.AF_INET) {
		err := netlink.AddrAdd(link, &netlink.Addr{IPNet: toIPNet(deviceAddress), Scope: unix.RT_SCOPE_HOST})
		if err != nil && !errors.Is(err, unix.EEXIST) {
			return false, err
		}
		changed = changed || err == nil
		settings[ipv4Setting(s.device.Name(), "forwarding")] = 1
		settings[ipv4Setting(s.device.Name(), "accept_local")] = 1
		settings[ipv4Setting(s.device.Name(), "rp_filter")] = looseReversePath
	}
	if slices.Contains(s.families(), unix.AF_INET6) {
		settings[ipv6Setting(s.device.Name(), "disable_ipv6")] = 0
		if !ipv6Setting("all", "forwarding").is(1) {
			settings[ipv6Setting(s.device.Name(), "force_forwarding")] = 1
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		did, err := name.ensure(settings[name])
		if err != nil {
			return false, err
		}
		changed = changed || did
	}
	return changed, nil
}

// discardPending empties the device of what the kernel sent as it came up.
func (s *Steering) discardPending() {
	buffer := make([]byte, leastDeviceMTU)
	for {
		if _, err := unix.Read(s.device.Descriptors()[0], buffer); err != nil {
			return
		}
	}
}

// checkIPv6Forwarding refuses IPv6 prefixes where only a host-wide setting
// would let weir's packets through. Switching that on makes a host ignore
// router advertisements, so it is the user's decision.
func (s *Steering) checkIPv6Forwarding() error {
	if !slices.Contains(s.families(), unix.AF_INET6) {
		return nil
	}
	forwarding, err := ipv6Setting("all", "forwarding").read()
	if err != nil {
		return errors.New("cannot route IPv6 prefixes: this kernel has IPv6 switched off; leave them out")
	}
	if _, err := ipv6Setting(s.device.Name(), "force_forwarding").read(); err != nil && forwarding == 0 {
		return errors.New("cannot route IPv6 prefixes: net.ipv6.conf.all.forwarding is 0, and this kernel cannot forward for one device alone; use `interface` instead of `routes`, or set it to 1 if this host is a router")
	}
	return nil
}
