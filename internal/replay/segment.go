package replay

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// longestPacket is the most that the headers of both families can describe.
const longestPacket = math.MaxUint16

// Offsets and flags in a TCP header (RFC 9293 section 3.1).
const (
	tcpSequence     = 4
	tcpDataOffset   = 12
	tcpFlags        = 13
	tcpHeaderLength = 20
	// tcpFinalFlags are FIN and PSH, which only the last segment keeps.
	tcpFinalFlags = 0x01 | 0x08
)

var zeros [longestPacket]byte

// padded returns a packet of the given length that starts with the captured bytes.
func padded(pool *packet.Pool, captured []byte, length int) (p *packet.Packet) {
	if len(captured) >= length {
		p = pool.Copy(nil, captured[:length])
	} else {
		p = pool.Copy(nil, zeros[:length])
		p.Missing = uint16(length - copy(p.IP(), captured))
	}
	capture.SetLength(p.IP())
	return p
}

// arriveInSegments plays a TCP packet as the segments that an offload had
// merged, and releases it. It reports false for any other packet.
//
// [packet.Pool.Cut] does not serve here: a record may be longer than any
// packet, and each segment must know how much of it was captured.
func (p *player) arriveInSegments(l *lane, record *capture.Record, whole *packet.Packet) bool {
	var h packet.Headers
	if !whole.Parse(&h) || h.Protocol != packet.TCP || h.Fragment != packet.Whole || len(whole.IP()) < h.Transport+tcpHeaderLength {
		return false
	}
	headers := h.Transport + max(int(whole.IP()[h.Transport+tcpDataOffset]>>4)*4, tcpHeaderLength)
	size := cmp.Or(p.MTU, int(shaper.FullPacket)) - headers
	if size <= 0 {
		return false
	}
	for start := headers; start < record.Length; start += size {
		end := min(start+size, record.Length)
		segment := padded(&l.Pool, record.IP[:min(headers, len(record.IP))], headers+end-start)
		if start < len(record.IP) {
			segment.Missing -= uint16(copy(segment.IP()[headers:], record.IP[start:]))
		}
		tcp := segment.IP()[h.Transport:]
		binary.BigEndian.PutUint32(tcp[tcpSequence:], binary.BigEndian.Uint32(tcp[tcpSequence:])+uint32(start-headers))
		if end < record.Length {
			tcp[tcpFlags] &^= tcpFinalFlags
		}
		p.arrive(l, segment)
	}
	l.Pool.Release(whole)
	return true
}
