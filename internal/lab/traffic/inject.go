package traffic

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
)

// Inject puts a mixture on the link between router and modem as fast as it can, until the context
// ends, and returns how many packets that was. It goes round the sender's IP stack, which would
// reassemble fragments and track connections, and is discarded once it has crossed the link.
func (m Mixture) Inject(ctx context.Context, l *lab.Lab, download bool) (sent int, err error) {
	from, to, networks := port{l.Router, "wan"}, port{l.Modem, "lan"}, forgedRemote
	if download {
		from, to, networks = to, from, forgedLocal
	}
	if _, err := to.host.Shell(fmt.Sprintf("ip route replace blackhole %v; ip route replace blackhole %v", networks[0], networks[1])); err != nil {
		return 0, err
	}
	near, err := from.device()
	if err != nil {
		return 0, err
	}
	far, err := to.device()
	if err != nil {
		return 0, err
	}
	err = from.host.Do(func() error {
		socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer unix.Close(socket)
		if err := unix.Bind(socket, &unix.SockaddrLinklayer{Ifindex: near.Index}); err != nil {
			return err
		}
		sent, err = m.sendFrames(ctx, socket, append(append(far.HardwareAddr, near.HardwareAddr...), 0, 0), download)
		return err
	})
	return sent, err
}

func (m Mixture) sendFrames(ctx context.Context, socket int, ethernet []byte, download bool) (sent int, err error) {
	const batchFrames = 64
	var (
		batch   [batchFrames]message
		vectors [batchFrames]unix.Iovec
		frames  [batchFrames][]byte
	)
	for ctx.Err() == nil {
		for i := range batch {
			frame, etherType := m.Append(append(frames[i][:0], ethernet...), sent+i, download), uint16(unix.ETH_P_IP)
			if frame[len(ethernet)]>>4 == 6 {
				etherType = unix.ETH_P_IPV6
			}
			binary.BigEndian.PutUint16(frame[len(ethernet)-2:], etherType)
			frames[i], vectors[i].Base, batch[i].header.Iov = frame, &frame[0], &vectors[i]
			vectors[i].SetLen(len(frame))
			batch[i].header.SetIovlen(1)
		}
		switch count, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(socket), uintptr(unsafe.Pointer(&batch)), batchFrames, 0, 0, 0); errno {
		case 0:
			sent += int(count)
		case unix.EINTR, unix.EAGAIN, unix.ENOBUFS:
		default:
			return sent, fmt.Errorf("inject frames: %w", errno)
		}
	}
	return sent, nil
}

type port struct {
	host lab.Host
	name string
}

func (p port) device() (device *net.Interface, err error) {
	err = p.host.Do(func() (err error) { device, err = net.InterfaceByName(p.name); return err })
	return device, err
}
