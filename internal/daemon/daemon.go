// Package daemon is the life of `weir run`: it joins a way in, the loops and
// the control socket, and takes them apart again.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

// spareProcessors are for the collector and the control socket: each loop keeps
// one of Go's processors to itself.
const spareProcessors = 2

type daemon struct {
	way   *wayIn
	state atomic.Value // control.State
	log   *slog.Logger
}

// Run shapes traffic until ctx ends, then sends what is queued and puts the
// system back as it was. An empty socket path means the default.
func Run(ctx context.Context, cfg *config.Config, socket string, log *slog.Logger) (err error) {
	d := &daemon{log: log}
	d.state.Store(control.Starting)
	if d.way, err = openWayIn(cfg, log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.way.Close()) }()
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), len(d.way.lanes)+spareProcessors))

	var marks *classify.UploadMarks
	if readsUploadMarks(cfg.Download) {
		marks = classify.NewUploadMarks()
	}
	for _, lane := range d.way.lanes {
		if err := lane.start(cfg.Economy, marks, log); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, lane.finish()) }()
	}

	if socket == "" {
		if socket, err = control.DefaultPath(d.way.name); err != nil {
			return err
		}
	}
	server, err := control.Listen(socket, control.Answers{Status: d.status, Flows: d.flows})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	debug.FreeOSMemory() // the garbage of starting, while no packet can be held up by that
	if err := d.way.Start(); err != nil {
		return errors.Join(err, d.way.Stop())
	}
	d.state.Store(control.Shaping)
	d.announce(socket)
	<-ctx.Done()
	return d.stop()
}

func (d *daemon) announce(socket string) {
	if err := d.way.lanes[0].loop.NoPriority; err != nil {
		d.log.Warn("no real-time priority, so pacing is less exact on a busy machine; grant CAP_SYS_NICE", "cause", err)
	}
	if err := d.way.Trouble(); err != nil {
		d.log.Warn("waiting", "cause", err, "socket", socket)
		return
	}
	d.log.Info("shaping", "interface", d.way.name, "socket", socket)
}
