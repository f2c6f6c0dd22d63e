package traffic

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// The kernel stamps each packet as it arrives and keeps it, so reading can be rare.
	readPeriod        = 25 * time.Millisecond
	socketBufferBytes = 256 << 20
	batchPackets      = 256
)

// message is struct mmsghdr of recvmmsg(2).
type message struct {
	header unix.Msghdr
	length uint32
}

// slot takes the start of one packet, and its SCM_TIMESTAMPNS control message.
type slot struct {
	vector  unix.Iovec
	start   [rtpHeaderBytes + stampBytes]byte
	control struct {
		header  unix.Cmsghdr
		arrived unix.Timespec // the UDP_GRO message would follow, and is cut off
	}
}

type receiver struct {
	socket   int
	address  netip.AddrPort
	trace    Trace
	messages [batchPackets]message
	slots    [batchPackets]slot

	stampOffset  int
	segmentBytes int
	unnumbered   bool // the packets are segments or another program's, and carry no stamp
}

func listen(s Stream) (*receiver, error) {
	r := &receiver{stampOffset: s.RTP.headerBytes(), trace: Trace{Sent: len(s.Schedule), Arrivals: make([]Arrival, 0, len(s.Schedule))}}
	r.segmentBytes, r.unnumbered = s.SegmentBytes, s.SegmentBytes > 0
	err := s.To.Do(func() (err error) {
		r.socket, err = familyOf(s.Destination).open(func(socket int) (err error) {
			if err := errors.Join(
				unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
				unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, socketBufferBytes),
				unix.SetsockoptInt(socket, unix.IPPROTO_UDP, unix.UDP_GRO, min(s.SegmentBytes, 1)),
				unix.Bind(socket, sockaddr(s.Destination)),
			); err != nil {
				return err
			}
			r.address, err = boundAddress(socket)
			return err
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listen on %v: %w", s.Destination, err)
	}
	for i := range r.slots {
		slot, header := &r.slots[i], &r.messages[i].header
		slot.vector.Base = &slot.start[0]
		slot.vector.SetLen(len(slot.start))
		header.Iov = &slot.vector
		header.SetIovlen(1)
		header.Control = (*byte)(unsafe.Pointer(&slot.control))
		header.SetControllen(int(unsafe.Sizeof(slot.control)))
	}
	// The kernel turns timestamps on from a work queue; until then it stamps at reading.
	time.Sleep(readPeriod)
	return r, nil
}

// collect reads until sent is closed and then everything has arrived, or nothing for linger.
func (r *receiver) collect(ctx context.Context, sent <-chan struct{}, linger time.Duration) error {
	// Silence is counted in reads, so that a stall of the whole machine is not taken for it.
	var silence time.Duration
	for ctx.Err() == nil {
		time.Sleep(readPeriod)
		before := len(r.trace.Arrivals)
		if err := r.drain(); err != nil {
			return err
		}
		select {
		case <-sent:
			silence += readPeriod
			if len(r.trace.Arrivals) > before {
				silence = 0
			}
			if silence >= linger || !r.unnumbered && r.trace.Lost() == 0 {
				return nil
			}
		default:
		}
	}
	return ctx.Err()
}

func (r *receiver) drain() error {
	headerBytes := familyOf(r.address).headerBytes
	for {
		// MSG_TRUNC reports the whole length although only the stamp is copied.
		count, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(r.socket),
			uintptr(unsafe.Pointer(&r.messages[0])), batchPackets, unix.MSG_DONTWAIT|unix.MSG_TRUNC, 0, 0)
		if errno == unix.EAGAIN {
			return nil
		}
		if errno != 0 {
			return fmt.Errorf("receive on %v: %w", r.address, errno)
		}
		for i := range count {
			slot := &r.slots[i]
			payload := int(r.messages[i].length)
			arrival := Arrival{Size: payload + headerBytes*segments(payload, r.segmentBytes-headerBytes), Arrived: time.Unix(slot.control.arrived.Unix())}
			if !r.unnumbered {
				stamp := slot.start[r.stampOffset:]
				number := binary.BigEndian.Uint64(stamp)
				if payload < r.stampOffset+stampBytes || number >= uint64(r.trace.Sent) {
					return fmt.Errorf("a packet of another stream arrived on %v", r.address)
				}
				arrival.Number = int(number)
				arrival.Sent = time.Unix(0, int64(binary.BigEndian.Uint64(stamp[sentOffset:])))
			}
			r.trace.Arrivals = append(r.trace.Arrivals, arrival)
		}
	}
}
