package route

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const (
	// trapPriority comes after all filters and NAT, and before conntrack commits
	// a connection.
	trapPriority = math.MaxInt32 - 1

	icmpHeaderBytes          = 8
	tcpAcknowledgementOffset = 8
	registerBytes            = 4
)

// ipFormat describes one family's header.
type ipFormat struct {
	protocol                  byte
	headerBytes, sourceOffset uint32
	address                   nftables.SetDatatype
}

var ipFormats = []ipFormat{
	{unix.NFPROTO_IPV4, 20, 12, nftables.TypeIPAddr},
	{unix.NFPROTO_IPV6, 40, 8, nftables.TypeIP6Addr},
}

// sighting is how a probe looked as it was about to leave.
type sighting struct {
	source, destination netip.Addr
	intoDevice          bool
}

// trap is a temporary nftables table that notes and drops every probe, and
// every refusal of one, so that none leaves the machine or reaches a socket.
type trap struct {
	token  token
	device int
	table  *nftables.Table
	sets   []*nftables.Set
}

func (s *Steering) setTrap() (*trap, error) {
	t := &trap{device: s.device.Index(), table: s.filterTable(probeTablePrefix)}
	if _, err := rand.Read(t.token[:]); err != nil {
		return nil, err
	}
	conn := &nftables.Conn{}
	conn.AddTable(t.table)
	drop := &expr.Verdict{Kind: expr.VerdictDrop}
	var notes [][]expr.Any
	drops := [][]expr.Any{
		append(transportHas(tokenOffset, t.token[:]), drop),
		slices.Concat(transportHas(0, []byte{probeDestinationPort >> 8, probeDestinationPort & 0xff, 0, probeSourcePort}),
			transportHas(tcpAcknowledgementOffset, t.token.resetAcknowledgement()), []expr.Any{drop}),
	}
	for _, format := range ipFormats {
		set := &nftables.Set{
			Table: t.table, Name: format.address.Name, Dynamic: true, Size: math.MaxUint16,
			KeyType: nftables.MustConcatSetType(nftables.TypeMark, nftables.TypeIFIndex, format.address, format.address),
		}
		if err := conn.AddSet(set, nil); err != nil {
			return nil, err
		}
		t.sets = append(t.sets, set)
		notes = append(notes, t.note(format, set))
		drops = append(drops, append(transportHas(icmpHeaderBytes+format.headerBytes+tokenOffset, t.token[:]), drop))
	}
	addChain(conn, t.table, "leaving", nftables.ChainHookPostrouting, trapPriority, append(notes, drops...)...)
	addChain(conn, t.table, "delivered", nftables.ChainHookInput, trapPriority, drops...)
	return t, conn.Flush()
}

func transportHas(offset uint32, value []byte) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: unix.NFT_REG_1, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: uint32(len(value))},
		&expr.Cmp{Op: expr.CmpOpEq, Register: unix.NFT_REG_1, Data: value},
	}
}

// note returns the rule that adds a probe's number, interface, source and
// destination to a set.
func (t *trap) note(format ipFormat, set *nftables.Set) []expr.Any {
	size := format.address.Bytes
	return slices.Concat(metaIs(expr.MetaKeyNFPROTO, []byte{format.protocol}), transportHas(tokenOffset, t.token[:]), []expr.Any{
		&expr.Payload{DestRegister: unix.NFT_REG32_00, Base: expr.PayloadBaseTransportHeader, Offset: tokenOffset + tokenBytes, Len: numberBytes},
		&expr.Meta{Register: unix.NFT_REG32_01, Key: expr.MetaKeyOIF},
		&expr.Payload{DestRegister: unix.NFT_REG32_02, Base: expr.PayloadBaseNetworkHeader, Offset: format.sourceOffset, Len: size},
		&expr.Payload{DestRegister: unix.NFT_REG32_02 + size/registerBytes, Base: expr.PayloadBaseNetworkHeader, Offset: format.sourceOffset + size, Len: size},
		&expr.Dynset{SrcRegKey: unix.NFT_REG32_00, SetName: set.Name, SetID: set.ID, Operation: unix.NFT_DYNSET_OP_ADD},
	})
}

// sightings returns the probes caught so far, by number.
func (t *trap) sightings() (map[uint32]sighting, error) {
	seen := map[uint32]sighting{}
	for _, set := range t.sets {
		elements, err := (&nftables.Conn{}).GetSetElements(set)
		if err != nil {
			return nil, fmt.Errorf("read the set %s: %w", set.Name, err)
		}
		for _, element := range elements {
			number, link, addresses := element.Key, element.Key[numberBytes:], element.Key[numberBytes+registerBytes:]
			source, _ := netip.AddrFromSlice(addresses[:len(addresses)/2])
			destination, _ := netip.AddrFromSlice(addresses[len(addresses)/2:])
			seen[binary.BigEndian.Uint32(number)] = sighting{source, destination, int(binary.NativeEndian.Uint32(link)) == t.device}
		}
	}
	return seen, nil
}
