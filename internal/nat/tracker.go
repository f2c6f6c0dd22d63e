package nat

import (
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/ti-mo/conntrack"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

const (
	// trackingFile exists once connection tracking is loaded. A query would load it.
	trackingFile = "/proc/sys/net/netfilter/nf_conntrack_count"
	redialPause  = time.Second
)

// tracker queries connection tracking.
type tracker struct {
	conn   *conntrack.Conn
	dialAt time.Time
	log    *slog.Logger
	warn   sync.Once
}

// lookUp finds a connection by its packets from remote to local. The kernel
// knows it by those whichever side began it, and the source of its other
// direction is the local side before translation.
func (t *tracker) lookUp(key packet.Flow) classify.Translation {
	answer := classify.Translation{Key: key}
	if !t.dial() {
		return answer
	}
	for _, inward := range inwardTuples(key) {
		flow, err := t.conn.Get(conntrack.Flow{TupleReply: inward})
		if err != nil {
			if key.HasPorts && !errors.Is(err, unix.ENOENT) {
				t.complain(err)
			}
			continue
		}
		outward := flow.TupleOrig
		if outward.IP == inward.IP {
			outward = flow.TupleReply
		}
		answer.Known, answer.Local, answer.LocalPort = true, outward.IP.SourceAddress.As16(), outward.Proto.SourcePort
		if !key.HasPorts {
			answer.LocalPort = key.LocalPort
		}
		break
	}
	return answer
}

func inwardTuples(key packet.Flow) []conntrack.Tuple {
	tuple := conntrack.Tuple{
		IP:    conntrack.IPTuple{SourceAddress: key.Remote.Addr(), DestinationAddress: key.Local.Addr()},
		Proto: conntrack.ProtoTuple{Protocol: key.Protocol, SourcePort: key.RemotePort, DestinationPort: key.LocalPort, ICMPID: key.LocalPort},
	}
	reply, request := tuple, tuple
	switch key.Protocol {
	case packet.ICMP:
		reply.Proto.ICMPType, request.Proto.ICMPType = packet.EchoReply, packet.EchoRequest
	case packet.ICMPv6:
		reply.Proto.ICMPType, request.Proto.ICMPType = packet.EchoReplyV6, packet.EchoRequestV6
	default:
		return []conntrack.Tuple{tuple}
	}
	return []conntrack.Tuple{reply, request}
}

func (t *tracker) dial() bool {
	if t.conn == nil && time.Now().After(t.dialAt) {
		t.dialAt = time.Now().Add(redialPause)
		if _, err := os.Stat(trackingFile); err == nil {
			if t.conn, err = conntrack.Dial(nil); err != nil {
				t.complain(err)
			}
		}
	}
	return t.conn != nil
}

func (t *tracker) complain(err error) {
	t.warn.Do(func() {
		t.log.Warn("cannot query connection tracking, so hosts behind NAT count as one; load nf_conntrack_netlink", "cause", err)
	})
}

func (t *tracker) close() error {
	if t.conn == nil {
		return nil
	}
	return t.conn.Close()
}
