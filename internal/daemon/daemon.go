// Package daemon is the life of `weir run`: it joins a way in, the loops and
// the control socket, and takes them apart again.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/diagnose"
	"github.com/weir-shaper/weir/internal/metrics"
	"github.com/weir-shaper/weir/internal/service"
)

// spareProcessors are for the collector and the control socket: each loop keeps
// one of Go's processors to itself.
const spareProcessors = 2

type daemon struct {
	way        *wayIn
	state      atomic.Value // control.State
	log        *slog.Logger
	settings   settings
	doctor     *diagnose.Doctor
	companions []companion
}

// Options is what a daemon is started with.
type Options struct {
	Source config.Source
	Socket string // empty for the default
	// Reload asks for the file to be read again.
	Reload <-chan os.Signal
	Log    *slog.Logger
}

// Run shapes traffic until ctx ends, then sends what is queued and puts the
// system back as it was.
func Run(ctx context.Context, options Options) error {
	cfg, err := options.Source.LoadForDaemon()
	if err != nil {
		return err
	}
	d := &daemon{log: options.Log, doctor: diagnose.New(options.Log), settings: settings{source: options.Source, inForce: cfg}}
	ended := make(chan struct{})
	defer close(ended)
	defer context.AfterFunc(ctx, func() { d.limitStop(ended) })()
	return d.run(ctx, cfg, options)
}

func (d *daemon) run(ctx context.Context, cfg *config.Config, options Options) (err error) {
	d.state.Store(control.Starting)
	if d.way, err = openWayIn(cfg, d.log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.way.Close()) }()
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), len(d.way.lanes)+spareProcessors))

	// The watcher's preparation starts hooks, so no refusal may follow it.
	d.companions = []companion{newMover(d.way, d.log), newClusterMember(d.way, d.log), newProgramWatcher(d.way, d.log)}
	var marks *classify.UploadMarks
	if len(d.way.lanes) > 1 {
		marks = classify.NewUploadMarks()
	}
	for _, lane := range d.way.lanes {
		if err := lane.start(cfg, marks, d.log); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, lane.finish()) }()
	}

	for _, c := range d.companions {
		defer func() { err = errors.Join(err, c.close()) }()
	}
	defer d.settings.close()
	if err := d.prepare(cfg); err != nil {
		return err
	}
	d.follow(cfg)

	socket := options.Socket
	if socket == "" {
		if socket, err = control.DefaultPath(d.way.name); err != nil {
			return err
		}
	}
	server, err := control.Listen(socket, control.Answers{Status: d.status, Flows: d.flows, Reload: d.reload, Confirm: d.confirm})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if cfg.Metrics != "" {
		exporter, err := metrics.Listen(cfg.Metrics, d.status, d.log)
		if err != nil {
			return err
		}
		defer exporter.Close()
	}

	collectSooner()
	debug.FreeOSMemory() // the garbage of starting, while no packet can be held up by that
	if err := d.way.Start(); err != nil {
		return errors.Join(err, d.way.Stop())
	}
	d.state.Store(control.Shaping)
	d.announce(socket)
	d.serve(ctx, options.Reload)
	return d.stop()
}

// serve does the work beside the loops until ctx ends.
func (d *daemon) serve(ctx context.Context, reload <-chan os.Signal) {
	var chores sync.WaitGroup
	defer chores.Wait()
	service.Ready(d.way.summary())
	chores.Go(func() { service.Watch(ctx, d.alive) })
	chores.Go(func() { d.review(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-reload:
			_, _ = d.reload(0) // it logs the outcome
		}
	}
}

func (d *daemon) announce(socket string) {
	if err := d.way.lanes[0].loop.NoPriority; err != nil {
		d.log.Warn("no real-time priority, so pacing is less exact on a busy machine; grant CAP_SYS_NICE", "cause", err)
	}
	if err := d.way.Trouble(); err != nil {
		d.log.Warn("waiting", "cause", err, "socket", socket)
		return
	}
	d.log.Info("shaping", "interface", d.way.crossed(), "socket", socket)
}
