package daemon

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/service"
)

// settings is the configuration in force, and the one to go back to.
type settings struct {
	sync.RWMutex
	source  config.Source
	inForce *config.Config
	reloads control.Reloads
	// trial is nil unless a reload waits to be confirmed.
	trial *trial
	// closed says that the loops take no more changes.
	closed bool
}

type trial struct {
	confirmed *config.Config
	until     time.Time
	timer     *time.Timer
}

func (s *settings) report() control.Reloads {
	reloads := s.reloads
	if s.trial != nil {
		reloads.RevertInUS = max(1, time.Until(s.trial.until).Microseconds())
	}
	return reloads
}

func (s *settings) endTrial() {
	if s.trial != nil {
		s.trial.timer.Stop()
		s.trial = nil
	}
}

func (s *settings) close() {
	s.Lock()
	defer s.Unlock()
	s.endTrial()
	s.closed = true
}

// reload applies the file, whole or not at all.
func (d *daemon) reload(revertAfter time.Duration) (done string, err error) {
	s := &d.settings
	s.Lock()
	defer s.Unlock()
	cfg, err := d.loadChange()
	if err != nil {
		s.reloads.Refused++
		s.reloads.LastError = err.Error()
		d.log.Error("reload refused; the configuration in force stays", "cause", err)
		return "", err
	}
	if revertAfter > 0 {
		d.beginTrial(revertAfter)
	}
	d.apply(cfg)
	s.reloads.Applied++
	s.reloads.LastError = ""
	var ignored string
	for _, key := range cfg.Overridden {
		d.log.Warn("a flag wins over the file", "file", s.source.Path, "detail", key)
		ignored += fmt.Sprintf("\nIn the file, %s; restart weir without that flag to use it.", key)
	}
	if s.trial == nil {
		d.log.Info("reloaded", "file", s.source.Path)
		return "Reloaded." + ignored, nil
	}
	left := time.Until(s.trial.until).Round(100 * time.Millisecond)
	d.log.Info("reloaded on trial", "file", s.source.Path, "revert_in", left)
	return fmt.Sprintf(`Reloaded. This is undone in %v unless you run "weir confirm".`, left) + ignored, nil
}

func (d *daemon) loadChange() (*config.Config, error) {
	s := &d.settings
	switch {
	case s.closed:
		return nil, errors.New("the daemon is stopping")
	case s.source.Path == "":
		return nil, &config.Error{Message: "the daemon was started without --config, so there is no file to read; restart it with one"}
	}
	cfg, err := s.source.Reload()
	if err != nil {
		return nil, err
	}
	fixed := config.NeedRestart(s.inForce, cfg)
	if len(fixed) == 0 && len(d.way.lanes) == 1 && readsUploadMarks(cfg.Download) {
		fixed = append(fixed, "the first use of upload_dscp or the built-in classes while upload is not shaped")
	}
	if err := s.source.RefuseLive(fixed); err != nil {
		return nil, err
	}
	return cfg, d.prepare(cfg)
}

// beginTrial starts the time to confirm. Trial upon trial goes back to what was last confirmed.
func (d *daemon) beginTrial(lasting time.Duration) {
	s := &d.settings
	t := &trial{confirmed: s.inForce, until: time.Now().Add(lasting)}
	if s.trial != nil {
		t.confirmed = s.trial.confirmed
	}
	s.endTrial()
	s.trial, t.timer = t, time.AfterFunc(lasting, func() {
		s.Lock()
		defer s.Unlock()
		if s.trial == t {
			s.trial = nil
			d.apply(t.confirmed)
			d.log.Warn("the reload was not confirmed and is undone; the file still has the change, and the next start or reload would apply it", "file", s.source.Path)
		}
	})
}

func (d *daemon) confirm() (done string, err error) {
	s := &d.settings
	s.Lock()
	defer s.Unlock()
	if s.trial == nil {
		return "", errors.New(`no reload waits to be confirmed; if its time ran out it has been undone, so run "weir reload" again`)
	}
	s.endTrial()
	d.log.Info("reload confirmed")
	return "Confirmed.", nil
}

func (d *daemon) apply(cfg *config.Config) {
	service.Reloading()
	for _, lane := range d.way.lanes {
		link := lane.linkIn(cfg)
		change := engine.NewChange(lane.linkIn(d.settings.inForce), link)
		lane.blank = engine.NewStatus(link)
		lane.loop.Do(func(s *loop.State) {
			s.Economy = cfg.Economy
			s.Engine.Reload(loop.Now(), change, lane.beat)
		})
	}
	d.settings.inForce = cfg
	d.follow(cfg)
	service.Ready(d.way.summary())
}
