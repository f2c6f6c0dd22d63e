package daemon

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/nat"
)

// device is a loop's device, with the kernel's count of what it could not deliver.
type device interface {
	loop.Device
	Dropped() (uint64, error)
}

// lane is one direction: a device, and the loop that serves it.
type lane struct {
	download bool
	// link is nil for an upload that is only read for its marks.
	link   *config.Link
	device device
	beat   func()
	// closeGate, where there is one, lets traffic go round the device if none is in it.
	closeGate func() bool
	behindNAT bool

	bell     loop.Bell
	resolver *nat.Resolver
	loop     *loop.Loop
}

func (l *lane) start(economy bool, marks *classify.UploadMarks, log *slog.Logger) (err error) {
	if l.bell, err = loop.NewBell(); err != nil {
		return err
	}
	options := classify.Options{Download: l.download, UploadMarks: marks}
	if l.behindNAT && l.link != nil {
		if l.resolver, err = nat.Start(l.bell, log); err != nil {
			return errors.Join(err, l.bell.Close())
		}
		options.NAT = l.resolver
	}
	name := "weir-upload"
	if l.download {
		name = "weir-download"
	}
	l.loop = loop.Start(engine.New(cmp.Or(l.link, engine.Unshaped), options), l.device, loop.Options{Name: name, Economy: economy, Bell: l.bell, Beat: l.beat})
	return nil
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
