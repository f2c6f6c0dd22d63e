package traffic

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// send plays the schedule. It runs on a thread of its own on the sending host.
func (s Stream) send(ctx context.Context, to netip.AddrPort) (err error) {
	family := familyOf(to)
	socket, err := family.open(func(socket int) error {
		if s.Source.IsValid() {
			if err := unix.Bind(socket, sockaddr(s.Source)); err != nil {
				return err
			}
		}
		if s.SegmentBytes > 0 {
			if err := unix.SetsockoptInt(socket, unix.IPPROTO_UDP, unix.UDP_SEGMENT, s.SegmentBytes-family.headerBytes); err != nil {
				return err
			}
		}
		const ecnBits = 2
		err := unix.SetsockoptInt(socket, family.level, family.trafficClassOption, int(s.DSCP)<<ecnBits)
		if err != nil || len(s.Spread) > 0 {
			return err
		}
		return unix.Connect(socket, sockaddr(to))
	})
	if err != nil {
		return fmt.Errorf("open a socket to %v: %w", to, err)
	}
	defer func() { err = errors.Join(err, unix.Close(socket)) }()

	buffer := make([]byte, math.MaxUint16)
	dress, stamp := s.RTP.dresser(buffer, s.Schedule), buffer[s.RTP.headerBytes():]
	least := family.headerBytes + s.RTP.headerBytes() + stampBytes
	start := time.Now()
	for number, departure := range s.Schedule {
		length := departure.Size - family.headerBytes*segments(departure.Size, s.SegmentBytes)
		if departure.Size < least || departure.Size > len(buffer) {
			return fmt.Errorf("cannot send %d bytes to %v: sizes run from %d to %d",
				departure.Size, to, least, len(buffer))
		}
		if err := sleepUntil(ctx, start.Add(departure.At)); err != nil {
			return err
		}
		dress(number)
		binary.BigEndian.PutUint64(stamp, uint64(number))
		binary.BigEndian.PutUint64(stamp[sentOffset:], uint64(time.Now().UnixNano()))
		if err := s.write(socket, buffer[:length], number, to.Port()); err != nil {
			return fmt.Errorf("send packet %d to %v: %w", number, to, err)
		}
	}
	return nil
}

func (s Stream) write(socket int, payload []byte, number int, port uint16) error {
	if len(s.Spread) > 0 {
		return unix.Sendto(socket, payload, 0, sockaddr(netip.AddrPortFrom(s.Spread[number%len(s.Spread)], port)))
	}
	_, err := unix.Write(socket, payload)
	return err
}

// sleepUntil sleeps in the kernel, since Go's timers wake a millisecond late. It never spins,
// which would take a core from the shaper.
func sleepUntil(ctx context.Context, deadline time.Time) error {
	const cancelCheck = 100 * time.Millisecond
	for ctx.Err() == nil {
		left := time.Until(deadline)
		if left <= 0 {
			return nil
		}
		nap := unix.NsecToTimespec(int64(min(left, cancelCheck)))
		if err := unix.Nanosleep(&nap, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return ctx.Err()
}
