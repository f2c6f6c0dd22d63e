package traffic

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// A payload starts with the packet's number and its time of sending, 64 bits each.
const (
	sentOffset = 8
	stampBytes = 16
)

// family holds what differs between IPv4 and IPv6.
type family struct {
	domain, level, trafficClassOption int
	headerBytes                       int // of IP and UDP
}

func familyOf(address netip.AddrPort) family {
	if address.Addr().Is4() {
		return family{unix.AF_INET, unix.IPPROTO_IP, unix.IP_TOS, 20 + 8}
	}
	return family{unix.AF_INET6, unix.IPPROTO_IPV6, unix.IPV6_TCLASS, 40 + 8}
}

// open returns a UDP socket that Go's poller does not watch, so that no packet wakes a thread.
func (f family) open(configure func(socket int) error) (int, error) {
	socket, err := unix.Socket(f.domain, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := configure(socket); err != nil {
		return -1, errors.Join(err, unix.Close(socket))
	}
	return socket, nil
}

func sockaddr(address netip.AddrPort) unix.Sockaddr {
	if address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func boundAddress(socket int) (netip.AddrPort, error) {
	switch name, err := unix.Getsockname(socket); name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)), nil
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr), uint16(name.Port)), nil
	default:
		return netip.AddrPort{}, err
	}
}

// segments returns how many pieces of a size make up the bytes. Size zero leaves them whole.
func segments(bytes, size int) int {
	if size <= 0 {
		return 1
	}
	return (bytes + size - 1) / size
}
