package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun"
	"github.com/weir-shaper/weir/tun/internal/rtnl"
)

// steeringPriority is the last before the main table's rule, so that the user's
// own rules come first.
const steeringPriority = 32765

func listRules(family int) ([]netlink.Rule, error) {
	rules, err := rtnl.Dump(func() ([]netlink.Rule, error) { return netlink.RuleList(family) })
	if err != nil {
		return nil, fmt.Errorf("list routing rules: %w", err)
	}
	return rules, nil
}

// newRule returns a rule that systemd-networkd leaves alone.
func newRule(family, priority, table int) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Family, rule.Priority, rule.Table, rule.Protocol = family, priority, table, unix.RTPROT_KERNEL
	return rule
}

func deleteRule(rule *netlink.Rule) error {
	if err := netlink.RuleDel(rule); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("remove a routing rule: %w", err)
	}
	return nil
}

// namesDevice reports whether a rule is one that some daemon made for its device.
func namesDevice(rule *netlink.Rule) bool {
	return rule.Protocol == unix.RTPROT_KERNEL && strings.HasPrefix(rule.IifName, tun.NamePrefix)
}

// wantedRules returns the rules that belong beside the present ones.
func (s *Steering) wantedRules(family int, present []netlink.Rule) (wanted []netlink.Rule) {
	if !slices.Contains(s.families(), family) {
		return nil
	}
	// A packet that is written back has passed the user's rules once. It has lost
	// its mark, owner and interface since, so they must not judge it again.
	first := slices.IndexFunc(present, func(r netlink.Rule) bool {
		return r.Priority > 1 && r.Priority <= steeringPriority && !namesDevice(&r)
	})
	if first >= 0 {
		bypass := newRule(family, present[first].Priority-1, unix.RT_TABLE_MAIN)
		bypass.IifName = s.device.Name()
		wanted = append(wanted, *bypass)
	}
	if s.steering {
		steer := newRule(family, steeringPriority, s.table(mirrorTable))
		steer.IifName, steer.Invert = s.device.Name(), true
		wanted = append(wanted, *steer)
	}
	return wanted
}

func (s *Steering) syncRules() (changed bool, err error) {
	for _, family := range bothFamilies {
		present, failed := listRules(family)
		if failed != nil {
			return false, failed
		}
		wanted := s.wantedRules(family, present)
		present = slices.DeleteFunc(present, func(r netlink.Rule) bool { return !namesDevice(&r) || r.IifName != s.device.Name() })
		for _, rule := range missingRules(wanted, present) {
			changed, err = true, errors.Join(err, netlink.RuleAdd(&rule))
		}
		for _, rule := range missingRules(present, wanted) {
			changed, err = true, errors.Join(err, deleteRule(&rule))
		}
	}
	return changed, err
}

func missingRules(rules, from []netlink.Rule) []netlink.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule netlink.Rule) bool {
		return slices.ContainsFunc(from, func(r netlink.Rule) bool { return r.Priority == rule.Priority && r.Table == rule.Table })
	})
}
