package daemon

import (
	"log/slog"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

type mover struct{}

func newMover(*wayIn, *slog.Logger) *mover { return &mover{} }

func (*mover) prepare(*config.Config) error { return nil }
func (*mover) follow(*config.Config)        {}
func (*mover) report(*control.Status)       {}
func (*mover) close() error                 { return nil }
