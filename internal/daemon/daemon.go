// Package daemon is the life of `weir run`: it joins a way in, the loops and
// the control socket, and takes them apart again.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/tun/route"
)

const (
	// drainTime is how long a stop keeps to the link's rate.
	drainTime = time.Second
	// stragglerTime is how long packets that were already on their way to the
	// device are still read.
	stragglerTime = 20 * time.Millisecond
	// processors lets a loop keep one while the collector and the control
	// socket have theirs.
	processors = 4
)

type daemon struct {
	config   *config.Config
	steering *route.Steering
	loop     *loop.Loop
	state    atomic.Value // control.State
	log      *slog.Logger
}

// Run shapes traffic until ctx ends, then sends what is queued and puts the
// system back as it was. An empty socket path means the default.
func Run(ctx context.Context, cfg *config.Config, socket string, log *slog.Logger) (err error) {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), processors))
	d := &daemon{config: cfg, log: log}
	d.state.Store(control.Starting)

	if d.steering, err = route.Open(cfg.Routes, log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.steering.Close()) }()
	device := d.steering.Device()

	if d.loop, err = loop.Start(engine.New(cfg.Upload), device, cfg.Economy, log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.loop.Finish()) }()

	if socket == "" {
		if socket, err = control.DefaultPath(device.Name()); err != nil {
			return err
		}
	}
	server, err := control.Listen(socket, d.status)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	if err := d.steering.Start(); err != nil {
		return err
	}
	d.state.Store(control.Shaping)
	log.Info("shaping", "device", device.Name(), "socket", socket)
	select {
	case <-ctx.Done():
	case <-d.loop.Done():
	}
	return d.stop()
}

// stop empties the buckets before traffic goes round them, which keeps its order.
func (d *daemon) stop() error {
	d.state.Store(control.Stopping)
	d.drain(sched.LinkSpeed)
	d.drain(sched.Unlimited)
	err := d.steering.Stop()
	time.Sleep(stragglerTime)
	return err
}

// drain runs at the given pace until the buckets are empty, or for drainTime.
func (d *daemon) drain(pace sched.Pace) {
	deadline := time.Now().Add(drainTime)
	for empty := false; !empty && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		d.loop.Do(func(s *loop.State) {
			s.Engine.Scheduler.SetPace(pace)
			empty = s.Engine.Scheduler.Empty()
		})
	}
}
