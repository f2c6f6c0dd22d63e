package nat

import (
	"encoding/binary"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// The one request and reply of ctnetlink that weir needs are written out here.
// A library allocates over a hundred times for each, and a router that sees
// thousands of new flows a second would keep the collector running.

const (
	getConnection = unix.NFNL_SUBSYS_CTNETLINK<<8 | nl.IPCTNL_MSG_CT_GET
	// messageHeaders is a struct nlmsghdr and a struct nfgenmsg.
	messageHeaders = unix.NLMSG_HDRLEN + nl.SizeofNfgenmsg
	messageType    = 4

	// enum ctattr_l4proto; the type and the code follow each of these.
	attributeICMPID, attributeICMPv6ID = 4, 7
)

// message is a netlink message under construction.
type message []byte

func (m message) attribute(kind uint16, value ...byte) message {
	m = binary.NativeEndian.AppendUint16(m, uint16(unix.NLA_HDRLEN+len(value)))
	m = append(binary.NativeEndian.AppendUint16(m, kind), value...)
	for len(m)%unix.NLA_ALIGNTO != 0 {
		m = append(m, 0)
	}
	return m
}

func (m message) port(kind, port uint16) message { return m.attribute(kind, byte(port>>8), byte(port)) }

// open starts a nested attribute, which closeAt ends given the length before it.
func (m message) open(kind uint16) message { return m.attribute(kind | unix.NLA_F_NESTED) }

func (m message) closeAt(start int) { binary.NativeEndian.PutUint16(m[start:], uint16(len(m)-start)) }

// appendQuery asks for a connection by its packets from remote to local; for a
// ping, by its replies or else by its requests. The kernel finds it by those
// whichever side began it.
func appendQuery(m message, flow *packet.Flow, request bool) message {
	family, source, destination, skip := byte(unix.AF_INET6), uint16(nl.CTA_IP_V6_SRC), uint16(nl.CTA_IP_V6_DST), 0
	if flow.Local.Addr().Is4() {
		family, source, destination, skip = unix.AF_INET, nl.CTA_IP_V4_SRC, nl.CTA_IP_V4_DST, 12
	}
	m = binary.NativeEndian.AppendUint32(m, 0)
	m = binary.NativeEndian.AppendUint16(m, getConnection)
	m = binary.NativeEndian.AppendUint16(m, unix.NLM_F_REQUEST)
	m = append(binary.NativeEndian.AppendUint64(m, 0), family, unix.NFNETLINK_V0, 0, 0)

	m = m.open(nl.CTA_TUPLE_REPLY)
	addresses := len(m)
	m = m.open(nl.CTA_TUPLE_IP).attribute(source, flow.Remote[skip:]...).attribute(destination, flow.Local[skip:]...)
	m.closeAt(addresses)

	protocol := len(m)
	m = m.open(nl.CTA_TUPLE_PROTO).attribute(nl.CTA_PROTO_NUM, flow.Protocol)
	if isPing(flow) {
		id, replyType, requestType := uint16(attributeICMPID), byte(packet.EchoReply), byte(packet.EchoRequest)
		if flow.Protocol == packet.ICMPv6 {
			id, replyType, requestType = attributeICMPv6ID, packet.EchoReplyV6, packet.EchoRequestV6
		}
		if request {
			replyType = requestType
		}
		m = m.port(id, flow.LocalPort).attribute(id+1, replyType).attribute(id+2, 0)
	} else {
		m = m.port(nl.CTA_PROTO_SRC_PORT, flow.RemotePort).port(nl.CTA_PROTO_DST_PORT, flow.LocalPort)
	}
	m.closeAt(protocol)
	m.closeAt(messageHeaders)
	binary.NativeEndian.PutUint32(m, uint32(len(m)))
	return m
}

func isPing(flow *packet.Flow) bool {
	return flow.Protocol == packet.ICMP || flow.Protocol == packet.ICMPv6
}

// attributes is a run of netlink attributes.
type attributes []byte

// find returns the value of the attribute of that kind, or nil.
func (a attributes) find(kind uint16) attributes {
	for len(a) >= unix.NLA_HDRLEN {
		length := int(binary.NativeEndian.Uint16(a))
		if length < unix.NLA_HDRLEN || length > len(a) {
			break
		}
		if binary.NativeEndian.Uint16(a[2:])&^unix.NLA_F_NESTED == kind {
			return a[unix.NLA_HDRLEN:length]
		}
		a = a[min(len(a), (length+unix.NLA_ALIGNTO-1)&^(unix.NLA_ALIGNTO-1)):]
	}
	return nil
}

// source returns where the packets of a tuple come from.
func (a attributes) source() (address packet.Address, port uint16) {
	addresses := a.find(nl.CTA_TUPLE_IP)
	if v4 := addresses.find(nl.CTA_IP_V4_SRC); len(v4) == 4 {
		address.SetIPv4(v4)
	} else {
		copy(address[:], addresses.find(nl.CTA_IP_V6_SRC))
	}
	if field := a.find(nl.CTA_TUPLE_PROTO).find(nl.CTA_PROTO_SRC_PORT); len(field) == 2 {
		port = binary.BigEndian.Uint16(field)
	}
	return address, port
}

// parseReply returns the local side before translation: the source of the
// connection's direction that does not come from remote.
func parseReply(reply []byte, flow *packet.Flow) (local packet.Address, port uint16, err unix.Errno) {
	if len(reply) < messageHeaders {
		return local, 0, unix.EBADMSG
	}
	if binary.NativeEndian.Uint16(reply[messageType:]) == unix.NLMSG_ERROR {
		return local, 0, unix.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.NLMSG_HDRLEN:])))
	}
	connection := attributes(reply[messageHeaders:])
	if local, port = connection.find(nl.CTA_TUPLE_ORIG).source(); local == flow.Remote && (!flow.HasPorts || port == flow.RemotePort) {
		local, port = connection.find(nl.CTA_TUPLE_REPLY).source()
	}
	if !flow.HasPorts {
		port = flow.LocalPort
	}
	return local, port, 0
}
