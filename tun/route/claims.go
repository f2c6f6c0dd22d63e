package route

import (
	"fmt"

	"github.com/vishvananda/netlink"

	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

// syncClaims publishes the prefixes as routes through the device, which
// therefore die with the daemon.
func (s *Steering) syncClaims() (bool, error) {
	var claims []netlink.Route
	for _, prefix := range s.prefixes {
		claims = append(claims, newRoute(s.table(claimTable), prefix, s.device.Index()))
	}
	return syncTable(s.table(claimTable), claims)
}

// checkUnclaimed refuses prefixes that overlap another daemon's: the two would
// pass packets to and fro for ever.
func (s *Steering) checkUnclaimed() error {
	claims, err := listOwned(claimTable)
	if err != nil {
		return err
	}
	for _, other := range claims {
		for _, prefix := range s.prefixes {
			if other.Table != s.table(claimTable) && prefix.Overlaps(rtnl.Prefix(other.Dst)) {
				return fmt.Errorf("cannot route %s: another weir is already shaping %s; stop it, or choose routes that do not overlap", prefix, other.Dst)
			}
		}
	}
	return nil
}
