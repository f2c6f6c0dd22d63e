package owner

import (
	"encoding/binary"
	"math"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// The layout of struct inet_diag_msg (linux/inet_diag.h). The netlink library
// can only list all sockets, which takes milliseconds.
const (
	diagState, diagCookie, diagUID, diagInode, diagLength = 1, 44, 64, 68, 72

	attributeCgroupID = 21
	stateListen       = 10
)

// socket is what the kernel tells about one.
type socket struct {
	cookie, cgroup uint64
	// inode is zero, and uid unknown, before it is accepted and after it is closed.
	inode, uid uint32
	listens    bool
}

// diagSocket asks about the sockets of the namespace in which it was opened.
type diagSocket struct {
	fd     int // zero until it is open
	buffer [512]byte
}

func (d *diagSocket) open() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err == nil {
		d.fd = fd
	}
	return err
}

func (d *diagSocket) close() {
	if d.fd != 0 {
		_ = unix.Close(d.fd) // nothing is left to write
		d.fd = 0
	}
}

// find returns the socket that would get the flow's packets from a device.
func (d *diagSocket) find(flow *packet.Flow, device int) (socket, error) {
	if d.fd == 0 {
		if err := d.open(); err != nil {
			return socket{}, err
		}
	}
	if _, err := unix.Write(d.fd, appendRequest(d.buffer[:0], flow, device)); err != nil {
		return socket{}, err
	}
	n, err := unix.Read(d.fd, d.buffer[:]) // the kernel answers during the write
	if err != nil {
		return socket{}, err
	}
	return parseSocket(d.buffer[:n])
}

// appendRequest writes a struct nlmsghdr and a struct inet_diag_req_v2.
func appendRequest(m []byte, flow *packet.Flow, device int) []byte {
	source, sourcePort, destination, destinationPort := flow.Local, flow.LocalPort, flow.Remote, flow.RemotePort
	if flow.Protocol == packet.UDP { // which the kernel takes the other way round
		source, sourcePort, destination, destinationPort = destination, destinationPort, source, sourcePort
	}
	family := byte(unix.AF_INET6)
	if flow.Local.Addr().Is4() {
		family = unix.AF_INET
		copy(source[:], source[12:])
		copy(destination[:], destination[12:])
	}
	host, wire := binary.NativeEndian, binary.BigEndian
	m = host.AppendUint16(host.AppendUint16(host.AppendUint32(m, 0), unix.SOCK_DIAG_BY_FAMILY), unix.NLM_F_REQUEST)
	m = append(host.AppendUint64(m, 0), family, flow.Protocol, 0, 0)
	m = host.AppendUint32(m, math.MaxUint32) // any state
	m = wire.AppendUint16(wire.AppendUint16(m, sourcePort), destinationPort)
	m = append(append(m, source[:]...), destination[:]...)
	m = host.AppendUint64(host.AppendUint32(m, uint32(device)), math.MaxUint64) // any cookie
	host.PutUint32(m, uint32(len(m)))
	return m
}

func parseSocket(reply []byte) (socket, error) {
	host := binary.NativeEndian
	if len(reply) < unix.NLMSG_HDRLEN+diagLength {
		return socket{}, unix.EBADMSG
	}
	m := reply[unix.NLMSG_HDRLEN:]
	if host.Uint16(reply[4:]) == unix.NLMSG_ERROR {
		return socket{}, unix.Errno(-int32(host.Uint32(m)))
	}
	s := socket{
		cookie: uint64(host.Uint32(m[diagCookie:])) | uint64(host.Uint32(m[diagCookie+4:]))<<32,
		inode:  host.Uint32(m[diagInode:]), uid: host.Uint32(m[diagUID:]), listens: m[diagState] == stateListen,
	}
	attributes, err := nl.ParseRouteAttr(m[diagLength:])
	for _, a := range attributes {
		if a.Attr.Type == attributeCgroupID && len(a.Value) == 8 {
			s.cgroup = host.Uint64(a.Value)
		}
	}
	return s, err
}
