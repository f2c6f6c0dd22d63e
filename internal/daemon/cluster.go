package daemon

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/cluster"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/sched"
)

// clusterMember keeps the daemon in the cluster that its configuration names.
type clusterMember struct {
	way     *wayIn
	log     *slog.Logger
	running sync.WaitGroup
	// These are nil outside a cluster.
	member *cluster.Member
	joined *config.Cluster
	leave  context.CancelFunc
}

func newClusterMember(way *wayIn, log *slog.Logger) *clusterMember {
	return &clusterMember{way: way, log: log}
}

func (*clusterMember) prepare(*config.Config) error { return nil }

func (c *clusterMember) follow(cfg *config.Config) {
	wanted, gateway := cfg.Cluster, clusterGateway{c.way.lanes, cfg}
	shares := wanted != nil && len(wanted.Limits) > 0
	if c.member != nil {
		if shares && wanted.Name == c.joined.Name && wanted.Server.WithPassword() == c.joined.Server.WithPassword() {
			c.member.Follow(wanted, gateway)
			return
		}
		// The old shares are freed only once they are out of force.
		defer c.leave()
		c.member, c.joined, c.leave = nil, nil, nil
		gateway.Spare(0, netip.AddrPort{})
	}
	if shares {
		ctx, leave := context.WithCancel(context.Background())
		member := cluster.Join(wanted, gateway, c.log)
		c.member, c.joined, c.leave = member, wanted, leave
		c.running.Go(func() { member.Run(ctx) })
	}
}

func (c *clusterMember) report(status *control.Status) {
	if c.member != nil {
		c.member.Report(status)
	}
}

func (c *clusterMember) close() error {
	if c.member != nil {
		c.leave()
	}
	c.running.Wait()
	return nil
}

// clusterGateway is the loops, for as long as they have one configuration.
type clusterGateway struct {
	lanes []*lane
	cfg   *config.Config
}

func (clusterGateway) Now() time.Duration { return loop.Now() }

func (g clusterGateway) Use(limit config.ClusterLimit) (use sched.LimitUse, ok bool) {
	ok = g.visit(limit, func(s *sched.Scheduler, class int) { use = s.LimitUse(loop.Now(), class) })
	return use, ok
}

func (g clusterGateway) Lease(limit config.ClusterLimit, lease sched.Lease) bool {
	return g.visit(limit, func(s *sched.Scheduler, class int) { s.SetLease(loop.Now(), class, lease) })
}

func (g clusterGateway) visit(limit config.ClusterLimit, f func(s *sched.Scheduler, class int)) (visited bool) {
	l := g.lanes[slices.IndexFunc(g.lanes, func(l *lane) bool { return l.download == (limit.Direction == "download") })]
	class := slices.IndexFunc(l.linkIn(g.cfg).Schedule.Classes, func(c sched.Class) bool { return c.Name == limit.Class })
	return l.doUnder(l.linkIn(g.cfg), func(s *loop.State) { f(s.Engine.Scheduler, class) })
}

func (g clusterGateway) Spare(localPort uint16, remote netip.AddrPort) {
	for _, l := range g.lanes {
		l.doUnder(l.linkIn(g.cfg), func(s *loop.State) { s.Engine.Spare(localPort, remote) })
	}
}
