package daemon

import (
	"log/slog"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

type clusterMember struct{}

func newClusterMember(*wayIn, *slog.Logger) *clusterMember { return &clusterMember{} }

func (*clusterMember) prepare(*config.Config) error { return nil }
func (*clusterMember) follow(*config.Config)        {}
func (*clusterMember) report(*control.Status)       {}
func (*clusterMember) close() error                 { return nil }
