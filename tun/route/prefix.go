package route

import (
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

var (
	// unforwardable destinations never enter the device: no router passes them on.
	unforwardable = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("169.254.0.0/16"),
		netip.MustParsePrefix("224.0.0.0/4"),
		netip.MustParsePrefix("255.255.255.255/32"),
		netip.MustParsePrefix("fe80::/10"),
		netip.MustParsePrefix("ff00::/8"),
	}
	// uniqueLocal destinations get a source address of their own kind (RFC 6724).
	uniqueLocal = netip.MustParsePrefix("fc00::/7")
	// reservedIPv6 holds no address that is typical of a default route.
	reservedIPv6 = netip.MustParsePrefix("::/3")
)

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func anyCovers(outers []netip.Prefix, inner netip.Prefix) bool {
	return slices.ContainsFunc(outers, func(outer netip.Prefix) bool { return covers(outer, inner) })
}

// sortPrefixes orders prefixes so that each is followed by those inside it, and
// removes repeats.
func sortPrefixes(prefixes []netip.Prefix) []netip.Prefix {
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	return slices.Compact(prefixes)
}

// outermost returns the prefixes that lie in no other, sorted.
func outermost(prefixes []netip.Prefix) []netip.Prefix {
	masked := make([]netip.Prefix, len(prefixes))
	for i, prefix := range prefixes {
		masked[i] = prefix.Masked()
	}
	var result []netip.Prefix
	for _, prefix := range sortPrefixes(masked) {
		if len(result) == 0 || !covers(result[len(result)-1], prefix) {
			result = append(result, prefix)
		}
	}
	return result
}

// within returns the part of a sorted list that outer covers.
func within(sorted []netip.Prefix, outer netip.Prefix) []netip.Prefix {
	start, _ := slices.BinarySearchFunc(sorted, outer, netip.Prefix.Compare)
	end := start
	for end < len(sorted) && covers(outer, sorted[end]) {
		end++
	}
	return sorted[start:end]
}

// sampleAddress returns an address of prefix that lies in none of the sorted
// holes inside it, or the zero address if they leave none.
func sampleAddress(prefix netip.Prefix, holes []netip.Prefix) netip.Addr {
	address := prefix.Addr()
	if next := address.Next(); prefix.Bits() < address.BitLen()-1 {
		address = next // the first address of a network is seldom a host's
	}
	for _, hole := range within(holes, prefix) {
		if hole != prefix && hole.Contains(address) {
			address = lastAddress(hole).Next()
		}
	}
	if !prefix.Contains(address) {
		return netip.Addr{}
	}
	return address
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	network := toIPNet(prefix)
	for i := range network.IP {
		network.IP[i] |= ^network.Mask[i]
	}
	last, _ := netip.AddrFromSlice(network.IP)
	return last
}

func toIPNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

func toAddr(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}

func familyOf(address netip.Addr) int {
	if address.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// families returns the address families of the steered prefixes.
func (s *Steering) families() []int {
	var families []int
	for _, prefix := range s.prefixes {
		families = append(families, familyOf(prefix.Addr()))
	}
	return slices.Compact(families)
}
