package daemon

import (
	"fmt"
	"log/slog"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/owner"
)

// programWatcher lets the lanes learn who has a socket, while a rule asks.
type programWatcher struct {
	way     *wayIn
	log     *slog.Logger
	watch   *owner.Watch // nil while no rule asks
	finders []*owner.Finder
}

func newProgramWatcher(way *wayIn, log *slog.Logger) *programWatcher {
	return &programWatcher{way: way, log: log}
}

func (w *programWatcher) prepare(cfg *config.Config) (err error) {
	if cfg.HasRule(func(r classify.Rule) bool { return len(r.Units) > 0 }) {
		if err := owner.CheckUnits(); err != nil {
			return err
		}
	}
	if w.watch != nil || !cfg.NeedsOwners() {
		return nil
	}
	if w.watch, err = owner.StartWatch(); err != nil {
		return fmt.Errorf("cannot follow rules with app, user or unit: %w", err)
	}
	for _, lane := range w.way.lanes {
		if lane.resolver != nil {
			finder := w.watch.NewFinder(w.way.crossed)
			w.finders = append(w.finders, finder)
			lane.resolver.FindOwners(finder)
		}
	}
	return nil
}

func (w *programWatcher) follow(cfg *config.Config) {
	err := w.prepare(cfg) // undoing a reload may bring such rules back
	if !cfg.NeedsOwners() {
		err = w.close()
	}
	if err != nil {
		w.log.Error("watching programs failed", "cause", err)
	}
}

func (*programWatcher) report(*control.Status) {}

func (w *programWatcher) close() error {
	watch := w.watch
	if watch == nil {
		return nil
	}
	for _, lane := range w.way.lanes {
		if lane.resolver != nil {
			lane.resolver.FindOwners(nil)
		}
	}
	for _, finder := range w.finders {
		finder.Close()
	}
	w.watch, w.finders = nil, nil
	return watch.Close()
}
