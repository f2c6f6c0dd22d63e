package daemon

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/nat"
)

// device is a loop's device, with the kernel's count of what it could not deliver.
type device interface {
	loop.Device
	Dropped() (uint64, error)
	Index() int
}

// lane is one direction: a device, and the loop that serves it.
type lane struct {
	download bool
	// shaped is false for an upload that is only read for its marks.
	shaped bool
	device device
	beat   func()
	// closeGate, where there is one, lets traffic go round the device if none is in it.
	closeGate func() bool
	// noteRate tells the way in the link's rate in force.
	noteRate  func(bitsPerSecond float64)
	behindNAT bool

	bell     loop.Bell
	resolver *nat.Resolver
	loop     *loop.Loop
	blank    control.Link // its status before counting; guarded by the settings
	started  time.Duration
	beaten   atomic.Bool // since the service manager was last told
}

// linkIn returns the lane's part of a configuration.
func (l *lane) linkIn(cfg *config.Config) *config.Link {
	if l.download {
		return cfg.Download
	}
	return cmp.Or(cfg.Upload, engine.Unshaped)
}

func (l *lane) start(cfg *config.Config, marks *classify.UploadMarks, log *slog.Logger) (err error) {
	if l.bell, err = loop.NewBell(); err != nil {
		return err
	}
	options := classify.Options{Download: l.download, UploadMarks: marks, OwnersOnly: !l.behindNAT}
	if l.shaped {
		if l.resolver, err = nat.Start(l.bell, l.behindNAT, log); err != nil {
			return errors.Join(err, l.bell.Close())
		}
		options.NAT = l.resolver
	}
	name := "weir-upload"
	if l.download {
		name = "weir-download"
	}
	l.started, l.blank = loop.Now(), engine.NewStatus(l.linkIn(cfg))
	l.loop = loop.Start(engine.New(l.linkIn(cfg), options), l.device, loop.Options{Name: name, Economy: cfg.Economy, Bell: l.bell, Beat: func() {
		l.beat()
		l.beaten.Store(true)
	}})

	return nil
}

// doUnder runs f in the loop, unless a reload has replaced the link that f is for.
func (l *lane) doUnder(link *config.Link, f func(*loop.State)) (done bool) {
	l.loop.Do(func(s *loop.State) {
		if done = s.Engine.Link == link; done {
			f(s)
		}
	})
	return done
}

func (l *lane) finish() (err error) {
	l.loop.Finish()
	if l.resolver != nil {
		err = l.resolver.Close()
	}
	return errors.Join(err, l.bell.Close())
}

func readsUploadMarks(link *config.Link) bool {
	return link != nil && slices.ContainsFunc(slices.Concat(link.Rules...), func(r classify.Rule) bool { return len(r.UploadDSCPs) > 0 })
}
