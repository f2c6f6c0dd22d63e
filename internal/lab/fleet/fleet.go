// Package fleet runs three gateways that share one limit in a lab. Client, router and modem
// each send to their next hop, and reach Redis on the server through the class that is limited.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// What the gateways have in common.
const (
	Size     = 3
	Limit    = 12 * traffic.Mbit
	Password = "open-sesame"

	packetBytes = 1000
)

const configuration = `interface = %q
upload = "100mbit"
[cluster]
url = "redis://:%s@%s"
name = "edge"
gateways = %d
[[class]]
name = "tenant"
rate = "50mbit"
cluster_rate = "%.0fbit"
match = [{ local = "%s" }]
%s`

// Gateway is one daemon, and the hop that its traffic takes.
type Gateway struct {
	*lab.Daemon
	From, To    lab.Host
	Destination netip.AddrPort

	device string
	source netip.Addr
}

// OnWire waits for a time, and returns the part of the limit that left the gateway's device
// meanwhile, with Ethernet headers.
func (g Gateway) OnWire(d time.Duration) (float64, error) {
	proc, err := procfs.NewProc(g.PID())
	if err != nil {
		return 0, err
	}
	before, beforeErr := proc.NetDev()
	start := time.Now()
	time.Sleep(d)
	after, err := proc.NetDev()
	rate := traffic.RateOf(int64(after[g.device].TxBytes-before[g.device].TxBytes), time.Since(start))
	return float64(rate / Limit), errors.Join(beforeErr, err)
}

// Fleet is the gateways and their Redis.
type Fleet struct {
	Gateways [Size]Gateway
	redis    *lab.Process
	lab      *lab.Lab
}

// Start returns once the gateways are shaping. More is added to each one's class.
func Start(l *lab.Lab, more string) (f *Fleet, err error) {
	anyPort := func(address netip.Addr) netip.AddrPort { return netip.AddrPortFrom(address, 0) }
	f = &Fleet{lab: l, Gateways: [Size]Gateway{
		{From: l.Client, device: "eth0", source: lab.Client4, To: l.Router, Destination: anyPort(lab.RouterLAN4)},
		{From: l.Router, device: "wan", source: lab.RouterWAN4, To: l.Modem, Destination: anyPort(lab.RouterWAN4.Prev())},
		{From: l.Modem, device: "wan", source: lab.Server4.Prev(), To: l.Server, Destination: anyPort(lab.Server4)},
	}}
	if err := f.StartRedis(); err != nil {
		return nil, err
	}
	// Attaching to a link must not hold up the renewals that cross it, so the nearest goes first.
	for i := range slices.Backward(f.Gateways[:]) {
		g := &f.Gateways[i]
		text := fmt.Sprintf(configuration, g.device, Password, lab.Server4, Size, float64(Limit), g.source, more)
		if g.Daemon, err = l.StartWeir(g.From, "pacing = 'economy'\n"+text); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Stop ends what still runs.
func (f *Fleet) Stop() (err error) {
	for _, g := range f.Gateways {
		err = errors.Join(err, g.Stop())
	}
	return errors.Join(err, f.KillRedis())
}

// StartRedis starts an empty server.
func (f *Fleet) StartRedis() (err error) {
	f.redis, err = f.lab.Start(f.lab.Server, "redis-server", "--bind", lab.Server4.String(), "--requirepass", Password, "--save", "", "--dir", f.lab.Dir)
	return err
}

// KillRedis ends the server without warning.
func (f *Fleet) KillRedis() error { return kill(f.redis) }

// RestartRedis replaces the server with an empty one.
func (f *Fleet) RestartRedis() error { return errors.Join(f.KillRedis(), f.StartRedis()) }

// FreezeRedis leaves requests unanswered.
func (f *Fleet) FreezeRedis() error { return f.redis.Signal(syscall.SIGSTOP) }

// ThawRedis undoes FreezeRedis.
func (f *Fleet) ThawRedis() error { return f.redis.Signal(syscall.SIGCONT) }

// CutOffFirst has the server ignore the first gateway, until Reconnect.
func (f *Fleet) CutOffFirst() error {
	_, err := f.lab.Server.Run("ip", "route", "add", "blackhole", lab.Client4.String())
	return err
}

// Reconnect undoes CutOffFirst.
func (f *Fleet) Reconnect() error {
	_, err := f.lab.Server.Run("ip", "route", "del", "blackhole", lab.Client4.String())
	return err
}

// KillFirst ends the first gateway without warning. It stays among the Gateways, and Stop reports it.
func (f *Fleet) KillFirst() error { return kill(f.Gateways[0].Process) }

func kill(p *lab.Process) error {
	err := p.Signal(os.Kill)
	if ended := p.Wait(); err == nil && ended != nil && !strings.Contains(ended.Error(), "killed") {
		return ended
	}
	return err
}

// Offer is UDP at a part of the limit, from one time to another.
func Offer(part float64, from, to time.Duration) traffic.Schedule {
	return traffic.Constant(traffic.Rate(part)*Limit, to-from, packetBytes).Batched(2 * time.Millisecond).Later(from)
}

// Event is something that happens while traffic flows.
type Event struct {
	At time.Duration
	Do func(*Fleet) error
}

// Run sends each gateway's schedule, of which the first starts at once, while the events happen.
func (f *Fleet) Run(ctx context.Context, offers [Size]traffic.Schedule, events ...Event) (Record, error) {
	var streams []traffic.Stream
	for i, g := range f.Gateways {
		streams = append(streams, traffic.Stream{From: g.From, To: g.To, Destination: g.Destination, Schedule: offers[i], Abandon: true})
	}
	happened := make(chan error)
	go func(start time.Time) {
		var err error
		for _, event := range events {
			time.Sleep(time.Until(start.Add(event.At)))
			err = errors.Join(err, event.Do(f))
		}
		happened <- err
	}(time.Now())
	traces, err := traffic.RunAll(ctx, streams...)
	if err = errors.Join(err, <-happened); err != nil {
		return nil, err
	}
	return newRecord(traces)
}
