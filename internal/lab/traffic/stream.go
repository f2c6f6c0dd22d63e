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

// Stream is a flow of numbered UDP packets.
type Stream struct {
	From, To lab.Host
	// Source may be left out. Port 0, here and in Destination, takes any free port.
	Source, Destination netip.AddrPort
	DSCP                uint8
	Schedule            Schedule
	// Linger is the silence after which packets still missing count as lost; 500 ms by default.
	Linger time.Duration
	// Abandon ends the stream once all is sent, without waiting for what is still on its way.
	Abandon bool
}

// Upload returns a stream from the client to a port at one of the server's addresses.
func Upload(l *lab.Lab, server netip.Addr, port uint16, schedule Schedule) Stream {
	return Stream{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(server, port), Schedule: schedule}
}

// Run sends the stream and returns what arrived.
func (s Stream) Run(ctx context.Context) (trace Trace, err error) {
	in, err := listen(s)
	if err != nil {
		return Trace{}, err
	}
	defer func() { err = errors.Join(err, unix.Close(in.socket)) }()

	linger := cmp.Or(s.Linger, 500*time.Millisecond)
	if s.Abandon {
		linger = 0
	}
	sent := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(sent)
		return s.From.Do(func() error { return s.send(ctx, in.address) })
	})
	group.Go(func() error { return in.collect(ctx, sent, linger) })
	err = group.Wait()
	return in.trace, err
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
