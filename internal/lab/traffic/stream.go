// Package traffic sends UDP streams and TCP transfers through a lab, and measures what arrives.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
)

const defaultLinger = 500 * time.Millisecond

// Stream is a flow of numbered UDP packets.
type Stream struct {
	From, To lab.Host
	// Source may be left out. Port 0, here and in Destination, takes any free port.
	Source, Destination netip.AddrPort
	DSCP                uint8
	Schedule            Schedule
	// RTP puts a header before each packet's number. It may be left out.
	RTP *RTP
	// Linger is the silence after which packets still missing count as lost; 500 ms by default.
	Linger time.Duration
	// Abandon ends the stream once all is sent, without waiting for what is still on its way.
	Abandon bool
	// Spread lists addresses of To that take the packets in turn. Destination then has the
	// unspecified address.
	Spread []netip.Addr
	// SegmentBytes makes each departure a super-packet of IP packets of this size, which must
	// divide its own. An arrival may then be several of them too, and has no number.
	SegmentBytes int
}

// Upload returns a stream from the client to a port at one of the server's addresses.
func Upload(l *lab.Lab, server netip.Addr, port uint16, schedule Schedule) Stream {
	return Stream{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(server, port), Schedule: schedule}
}

// Dressed returns the stream as RTP of a format.
func (s Stream) Dressed(format *RTP) Stream {
	s.RTP = format
	return s
}

// Run sends the stream and returns what arrived.
func (s Stream) Run(ctx context.Context) (trace Trace, err error) {
	in, err := listen(s)
	if err != nil {
		return Trace{}, err
	}
	defer func() { err = errors.Join(err, unix.Close(in.socket)) }()

	linger := cmp.Or(s.Linger, defaultLinger)
	if s.Abandon {
		linger = 0
	}
	err = in.during(ctx, linger, func(ctx context.Context) error {
		return s.From.Do(func() error { return s.send(ctx, in.address) })
	})
	return in.trace, err
}

// Capture returns the size and time of the UDP packets that send makes another program deliver
// to an address of a host.
func Capture(ctx context.Context, host lab.Host, address netip.AddrPort, send func(context.Context) error) (Arrivals, error) {
	in, err := listen(Stream{To: host, Destination: address})
	if err != nil {
		return nil, err
	}
	in.unnumbered = true
	err = in.during(ctx, defaultLinger, send)
	return in.trace.Arrivals, errors.Join(err, unix.Close(in.socket))
}

func (r *receiver) during(ctx context.Context, linger time.Duration, send func(context.Context) error) error {
	sent := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(sent)
		return send(ctx)
	})
	group.Go(func() error { return r.collect(ctx, sent, linger) })
	return group.Wait()
}

// RunAll runs streams side by side, and returns their traces in the same order.
func RunAll(ctx context.Context, streams ...Stream) ([]Trace, error) {
	traces := make([]Trace, len(streams))
	group, ctx := errgroup.WithContext(ctx)
	for i, stream := range streams {
		group.Go(func() (err error) {
			traces[i], err = stream.Run(ctx)
			return err
		})
	}
	return traces, group.Wait()
}

// SendTo only sends the stream, to an address that may be translated on the way.
func (s Stream) SendTo(ctx context.Context, address netip.AddrPort) error {
	s.Destination = address
	return s.From.Do(func() error { return s.send(ctx, address) })
}
