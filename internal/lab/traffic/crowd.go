package traffic

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Crowd is a set of TCP flows that send as fast as they can, and can be watched meanwhile.
type Crowd struct {
	flows   []*crowdFlow
	running errgroup.Group
}

type crowdFlow struct {
	from, to *net.TCPConn
	received atomic.Int64
}

// StartCrowd connects all flows, and then starts them together. The caller calls Stop.
func StartCrowd(ctx context.Context, flows ...Bulk) (*Crowd, error) {
	c := &Crowd{}
	for _, flow := range flows {
		from, to, err := flow.Connect(ctx)
		if err != nil {
			return nil, errors.Join(err, c.Stop())
		}
		c.flows = append(c.flows, &crowdFlow{from: from.(*net.TCPConn), to: to.(*net.TCPConn)})
	}
	for _, flow := range c.flows {
		for _, move := range []func([]byte) (int, error){flow.from.Write, flow.read} {
			c.running.Go(func() error {
				_, err := repeat(move)
				return err
			})
		}
	}
	return c, nil
}

func (f *crowdFlow) read(chunk []byte) (int, error) {
	n, err := f.to.Read(chunk)
	f.received.Add(int64(n))
	return n, err
}

// Goodput calls wait, and returns the rate of payload that each flow received meanwhile.
func (c *Crowd) Goodput(wait func() error) ([]Rate, error) {
	before, start := make([]int64, len(c.flows)), time.Now()
	for i, flow := range c.flows {
		before[i] = flow.received.Load()
	}
	err := wait()
	rates, elapsed := make([]Rate, len(c.flows)), time.Since(start)
	for i, flow := range c.flows {
		rates[i] = RateOf(flow.received.Load()-before[i], elapsed)
	}
	return rates, err
}

// RoundTrips returns each sender's smoothed round-trip time.
func (c *Crowd) RoundTrips() (Durations, error) {
	var times Durations
	for _, flow := range c.flows {
		conn, err := flow.from.SyscallConn()
		if err != nil {
			return nil, err
		}
		var info *unix.TCPInfo
		var refused error
		err = conn.Control(func(socket uintptr) {
			info, refused = unix.GetsockoptTCPInfo(int(socket), unix.IPPROTO_TCP, unix.TCP_INFO)
		})
		if err := errors.Join(err, refused); err != nil {
			return nil, err
		}
		times = append(times, time.Duration(info.Rtt)*time.Microsecond)
	}
	return times, nil
}

// Stop resets the flows, which leaves nothing to be sent later. It reports any that failed.
func (c *Crowd) Stop() (err error) {
	now := time.Now()
	for _, flow := range c.flows {
		err = errors.Join(err, flow.from.SetDeadline(now), flow.to.SetDeadline(now))
	}
	err = errors.Join(err, c.running.Wait())
	for _, flow := range c.flows {
		err = errors.Join(err, flow.from.SetLinger(0), flow.from.Close(), flow.to.Close())
	}
	return err
}
