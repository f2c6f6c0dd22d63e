// Package rtnl reads what the netlink library lists.
package rtnl

import (
	"errors"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Dump repeats a listing that a concurrent change interrupted, a few times.
func Dump[T any](list func() ([]T, error)) (items []T, err error) {
	const attempts = 10
	for range attempts {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	if errors.Is(err, unix.EAFNOSUPPORT) {
		return nil, nil // a kernel without IPv6
	}
	return items, err
}

// Prefix returns a network without its host bits. The mask tells the family, as
// an IPv4 address may come in either length.
func Prefix(network *net.IPNet) netip.Prefix {
	address, _ := netip.AddrFromSlice(network.IP.To16())
	ones, bits := network.Mask.Size()
	if bits != 8*net.IPv6len {
		address = address.Unmap()
	}
	return netip.PrefixFrom(address, ones).Masked()
}
