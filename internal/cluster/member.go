package cluster

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/sched"
)

// Gateway is the shaper that a member speaks for.
type Gateway interface {
	// Now reads the clock that leases end by.
	Now() time.Duration
	// Use and Lease report false, and do nothing, once the gateway has another configuration.
	Use(limit config.ClusterLimit) (sched.LimitUse, bool)
	Lease(limit config.ClusterLimit, lease sched.Lease) bool
	// Spare keeps a TCP connection from waiting in any class.
	Spare(localPort uint16, remote netip.AddrPort)
}

// Member keeps one gateway's leases in one cluster.
type Member struct {
	store  *store // belongs to Run
	log    *slog.Logger
	logged []string // the kinds of warning in the log; belongs to Run

	mu                 sync.Mutex
	config             *config.Cluster
	gateway            Gateway
	claims             []*claim
	renewals, failures int64
	lastError          error
}

// Join limits the gateway's classes before it returns. It waits for no server.
func Join(cluster *config.Cluster, gateway Gateway, log *slog.Logger) *Member {
	m := &Member{log: log}
	m.store = newStore(cluster.Server, cluster.Name, announcingDialer(m.spare))
	m.Follow(cluster, gateway)
	return m
}

// Run renews the leases until ctx ends, and then frees them.
func (m *Member) Run(ctx context.Context) {
	for ticks := time.Tick(period); ctx.Err() == nil; {
		if err := m.renew(ctx); ctx.Err() == nil {
			m.note(err)
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
	m.mu.Lock()
	limits := m.config.Limits
	m.mu.Unlock()
	m.store.leave(limits)
}

// Follow changes to a configuration with the same server and name. Limits that stay keep their leases.
func (m *Member) Follow(cluster *config.Cluster, gateway Gateway) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.claims
	m.config, m.gateway, m.claims = cluster, gateway, nil
	for _, limit := range cluster.Limits {
		use, _ := gateway.Use(limit)
		c := newClaim(gateway.Now(), limit, cluster.Gateways, use)
		if i := slices.IndexFunc(old, func(c *claim) bool { return c.Class == limit.Class && c.Direction == limit.Direction }); i >= 0 {
			c = old[i]
			c.change(limit, cluster.Gateways)
		}
		gateway.Lease(limit, c.lease)
		m.claims = append(m.claims, c)
	}
}

func (m *Member) spare(localPort uint16, remote netip.AddrPort) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gateway.Spare(localPort, remote)
}

func (m *Member) renew(ctx context.Context) error {
	if err := m.store.connect(ctx); err != nil {
		return err
	}
	asked, claims, requests := m.ask()
	grants, err := m.store.renew(ctx, requests)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, c := range claims {
		if !slices.Contains(m.claims, c) {
			continue
		}
		// The next request says what is in force, so a lease counts only once it is.
		renewed := *c
		if renewed.accept(asked, grants[i]); m.gateway.Lease(c.ClusterLimit, renewed.lease) {
			*c = renewed
		}
	}
	return nil
}

func (m *Member) ask() (asked time.Duration, claims []*claim, requests []request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	asked = m.gateway.Now()
	for _, c := range m.claims {
		if use, ok := m.gateway.Use(c.ClusterLimit); ok {
			claims, requests = append(claims, c), append(requests, c.ask(m.gateway.Now(), use))
		}
	}
	return asked, claims, requests
}
