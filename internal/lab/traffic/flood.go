package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
)

// Flood is one UDP socket that sends single packets as fast as it can.
type Flood struct {
	Client, Server lab.Host
	Address        netip.Addr // the server's
	Size           int        // the IP length
	// Fetch makes the server flood the client, in answer to a packet, so that it passes a NAT.
	Fetch bool
	// Ragged makes every other packet a byte longer, so that no two can be merged.
	Ragged bool
}

// Run floods until the context ends, and returns how many packets were sent, and how many reached
// the other socket. Nothing reads them there, which would take a core from the shaper: the socket
// has no room, and counts what it turns away.
func (f Flood) Run(ctx context.Context) (sent, arrived int64, err error) {
	sender, sink, err := f.connect()
	defer unix.Close(sender)
	defer unix.Close(sink)
	if err != nil {
		return 0, 0, fmt.Errorf("open sockets to flood %v: %w", f.Address, err)
	}
	length := f.Size - familyOf(netip.AddrPortFrom(f.Address, 0)).headerBytes
	payload := make([]byte, length+1)
	vectors := [2]unix.Iovec{{Base: &payload[0]}, {Base: &payload[0]}}
	if vectors[0].SetLen(length); f.Ragged {
		length++
	}
	vectors[1].SetLen(length)
	var batch [64]message
	for i := range batch {
		batch[i].header.Iov = &vectors[i%2]
		batch[i].header.SetIovlen(1)
	}
	for ctx.Err() == nil {
		count, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(sender), uintptr(unsafe.Pointer(&batch)), uintptr(len(batch)), 0, 0, 0)
		if errno == 0 {
			sent += int64(count)
		} else if errno != unix.EINTR {
			return 0, 0, fmt.Errorf("flood %v: %w", f.Address, errno)
		}
	}
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	if _, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(sink), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0); errno != 0 {
		return 0, 0, fmt.Errorf("count the flood: %w", errno)
	}
	return sent, int64(memory[unix.SK_MEMINFO_DROPS]), nil
}

func (f Flood) connect() (sender, sink int, err error) {
	client, server, address := -1, -1, netip.AddrPortFrom(f.Address, 0)
	open := func(host lab.Host, socket *int, join func(int, unix.Sockaddr) error) error {
		return host.Do(func() (err error) {
			*socket, err = familyOf(address).open(func(socket int) error {
				return errors.Join(join(socket, sockaddr(address)),
					unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUF, 0),
					unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 2}))
			})
			return err
		})
	}
	if err = open(f.Server, &server, unix.Bind); err == nil {
		address, err = boundAddress(server)
	}
	if err == nil {
		err = open(f.Client, &client, unix.Connect)
	}
	if err != nil || !f.Fetch {
		return client, server, err
	}
	return server, client, callBack(client, server)
}

// callBack connects the server to where the client's packets come from.
func callBack(client, server int) error {
	if _, err := unix.Write(client, []byte{0}); err != nil {
		return err
	}
	for {
		switch _, from, err := unix.Recvfrom(server, make([]byte, 1), 0); {
		case err == nil:
			return unix.Connect(server, from)
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
}
