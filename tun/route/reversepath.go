package route

import (
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

// Values of rp_filter. The higher of an interface's own and conf/all applies.
const (
	strictReversePath = 1
	looseReversePath  = 2
)

// A ledger record is a route: its destination spells an interface index, and
// its metric is one more than the rp_filter value to restore. Unlike a file, it
// lives exactly as long as the setting does.
func newRecord(table, link, original int) netlink.Route {
	var index [4]byte
	binary.BigEndian.PutUint32(index[:], uint32(link))
	record := newRoute(table, netip.PrefixFrom(netip.AddrFrom4(index), 32), 0)
	record.Priority = original + 1
	return record
}

func readRecord(record *netlink.Route) (link, original int) {
	return int(binary.BigEndian.Uint32(record.Dst.IP.To4())), record.Priority - 1
}

// syncReversePath loosens a strict rp_filter where replies arrive: the way back
// to their sender leads into the device, so it would drop them all.
func (s *Steering) syncReversePath(n *network, entries []entry) (changed bool, err error) {
	if !s.steering {
		return false, nil
	}
	if err := s.noteStrictExits(entries); err != nil {
		return false, err
	}
	maps.DeleteFunc(s.loosened, func(link, _ int) bool { return n.links[link] == nil })
	var records []netlink.Route
	for link, original := range s.loosened {
		records = append(records, newRecord(s.table(ledgerTable), link, original))
	}
	if changed, err = syncTable(s.table(ledgerTable), records); err != nil {
		return false, err
	}
	for link := range s.loosened {
		did, err := ipv4Setting(n.links[link].Name, "rp_filter").ensure(looseReversePath)
		if err != nil {
			return false, err
		}
		changed = changed || did
		if name := n.links[link].Name; did && !s.announced[name] {
			s.announced[name] = true
			s.log.Info("rp_filter is loose instead of strict while weir runs", "interface", name)
		}
	}
	return changed, nil
}

// noteStrictExits finds the interfaces that are strict, or would be but for
// another daemon.
func (s *Steering) noteStrictExits(entries []entry) error {
	exits := map[int]string{}
	for _, e := range entries {
		for _, exit := range e.exits {
			if e.prefix.Addr().Is4() {
				exits[exit.Index] = exit.Name
			}
		}
	}
	records, err := listOwned(ledgerTable)
	if err != nil {
		return err
	}
	for i := range records {
		if link, original := readRecord(&records[i]); exits[link] != "" {
			s.loosened[link] = original
		}
	}
	all, err := ipv4Setting("all", "rp_filter").read()
	for link, name := range exits {
		if own, err := ipv4Setting(name, "rp_filter").read(); err == nil && max(all, own) == strictReversePath {
			s.loosened[link] = own
		}
	}
	return err
}

// restoreReversePath undoes what daemons that are gone had loosened, unless a
// live one relies on it or the user has set it since.
func restoreReversePath(links map[int]*netlink.LinkAttrs) error {
	records, err := listOwned(ledgerTable)
	for _, record := range records {
		link, original := readRecord(&record)
		needed := slices.ContainsFunc(records, func(other netlink.Route) bool {
			return other.Dst.IP.Equal(record.Dst.IP) && !abandoned(other.Table, links)
		})
		if needed || links[link] == nil {
			continue
		}
		if filter := ipv4Setting(links[link].Name, "rp_filter"); filter.is(looseReversePath) {
			_, failed := filter.ensure(original)
			err = errors.Join(err, failed)
		}
	}
	return err
}
