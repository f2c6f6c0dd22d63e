package cluster

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// announcingDialer tells of each TCP connection before its first packet is sent.
func announcingDialer(announce func(localPort uint16, remote netip.AddrPort)) *net.Dialer {
	// One address at a time, so that the last connection announced is the one in use.
	return &net.Dialer{FallbackDelay: -1, Control: func(network, address string, socket syscall.RawConn) error {
		if network == "unix" {
			return nil
		}
		remote, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		var port int
		var bindErr error
		err = socket.Control(func(fd uintptr) { port, bindErr = bindAnyPort(int(fd), network == "tcp6") })
		if err = errors.Join(err, bindErr); err == nil {
			announce(uint16(port), remote)
		}
		return err
	}}
}

func bindAnyPort(fd int, ipv6 bool) (port int, err error) {
	var address unix.Sockaddr = &unix.SockaddrInet4{}
	if ipv6 {
		address = &unix.SockaddrInet6{}
	}
	if err := unix.Bind(fd, address); err != nil {
		return 0, err
	}
	address, err = unix.Getsockname(fd)
	switch bound := address.(type) {
	case *unix.SockaddrInet4:
		port = bound.Port
	case *unix.SockaddrInet6:
		port = bound.Port
	}
	return port, err
}
