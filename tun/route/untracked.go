package route

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Each nftables table is named by one of these and its device's index.
const (
	untrackedTablePrefix = "weir-routes-"
	probeTablePrefix     = "weir-probe-"
)

const (
	ipv6DestinationOffset = 24
	ipv6MulticastByte     = 0xff
)

func (s *Steering) filterTable(prefix string) *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyINet, Name: prefix + strconv.Itoa(s.device.Index())}
}

// addChain queues a base chain with its rules.
func addChain(conn *nftables.Conn, table *nftables.Table, name string, hook *nftables.ChainHook, priority nftables.ChainPriority, rules ...[]expr.Any) {
	chain := conn.AddChain(&nftables.Chain{Table: table, Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: &priority})
	for _, rule := range rules {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: rule})
	}
}

func metaIs(key expr.MetaKey, value []byte) []expr.Any {
	return []expr.Any{
		&expr.Meta{Key: key, Register: unix.NFT_REG_1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: unix.NFT_REG_1, Data: value},
	}
}

// syncUntracked keeps conntrack from seeing a packet a second time. After
// destination NAT it would take it for a new connection that clashes with the
// real one, and a delayed TCP segment for an invalid one.
func (s *Steering) syncUntracked() (changed bool, err error) {
	const chain = "untracked"
	conn, table := &nftables.Conn{}, s.filterTable(untrackedTablePrefix)
	if rules, err := conn.GetRules(table, &nftables.Chain{Name: chain}); err == nil && len(rules) > 0 {
		return false, nil
	}
	device := binary.NativeEndian.AppendUint32(nil, uint32(s.device.Index()))
	conn.AddTable(table)
	addChain(conn, table, chain, nftables.ChainHookPrerouting, *nftables.ChainPriorityRaw,
		append(metaIs(expr.MetaKeyIIF, device), &expr.Notrack{}))
	// A router reports its multicast groups on every link, and those reports
	// would count as traffic.
	addChain(conn, table, "quiet", nftables.ChainHookOutput, *nftables.ChainPriorityRaw, slices.Concat(
		metaIs(expr.MetaKeyOIF, device), metaIs(expr.MetaKeyNFPROTO, []byte{unix.NFPROTO_IPV6}), []expr.Any{
			&expr.Payload{DestRegister: unix.NFT_REG_1, Base: expr.PayloadBaseNetworkHeader, Offset: ipv6DestinationOffset, Len: 1},
			&expr.Cmp{Op: expr.CmpOpEq, Register: unix.NFT_REG_1, Data: []byte{ipv6MulticastByte}},
			&expr.Verdict{Kind: expr.VerdictDrop},
		}))
	if err := conn.Flush(); err != nil {
		return false, fmt.Errorf("%w (`routes` needs nftables in the kernel; otherwise use `interface`)", err)
	}
	return true, nil
}

func deleteFilterTable(table *nftables.Table) error {
	conn := &nftables.Conn{}
	conn.DelTable(table)
	if err := conn.Flush(); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("remove the nftables table %s: %w", table.Name, err)
	}
	return nil
}

func removeAbandonedChains(links map[int]*netlink.LinkAttrs) error {
	tables, err := (&nftables.Conn{}).ListTablesOfFamily(nftables.TableFamilyINet)
	if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.EINVAL) {
		return nil // a kernel without nftables has no tables
	}
	for _, table := range tables {
		for _, prefix := range []string{untrackedTablePrefix, probeTablePrefix} {
			suffix, named := strings.CutPrefix(table.Name, prefix)
			if device, invalid := strconv.Atoi(suffix); named && invalid == nil && links[device] == nil {
				err = errors.Join(err, deleteFilterTable(table))
			}
		}
	}
	return err
}
