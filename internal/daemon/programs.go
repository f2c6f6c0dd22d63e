package daemon

import (
	"log/slog"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

type programWatcher struct{}

func newProgramWatcher(*wayIn, *slog.Logger) *programWatcher { return &programWatcher{} }

func (*programWatcher) prepare(*config.Config) error { return nil }
func (*programWatcher) follow(*config.Config)        {}
func (*programWatcher) report(*control.Status)       {}
func (*programWatcher) close() error                 { return nil }
