package cluster

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/shaper"
)

// Report adds the shares and their warnings to a status.
func (m *Member) Report(status *control.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	status.Cluster = &control.Cluster{
		Name: m.config.Name, Server: m.config.Server.String(), ID: m.store.id,
		Connected: m.renewals > 0 && m.lastError == nil, LastError: m.cause(), Renewals: m.renewals, Failures: m.failures,
	}
	for _, c := range m.claims {
		status.Cluster.Shares = append(status.Cluster.Shares, c.status(m.gateway.Now()))
	}
	status.Warnings = append(status.Warnings, m.warnings()...)
}

func (m *Member) cause() string {
	if m.lastError == nil {
		return ""
	}
	return m.lastError.Error()
}

func (m *Member) warnings() (warnings []control.Warning) {
	spell := func(bps float64) string { return config.FormatRate(shaper.BitsPerSecond(math.Floor(bps))) }
	for _, c := range m.claims {
		warn := func(kind, format string, args ...any) {
			message := fmt.Sprintf("%s of class %q ", c.Direction, c.Class) + fmt.Sprintf(format, args...)
			warnings = append(warnings, control.Warning{Kind: kind, Direction: c.Direction, Class: c.Class, Message: message})
		}
		share := c.status(m.gateway.Now())
		if share.OnFallback {
			warn(control.ClusterFallback, "keeps to its fallback share of %s, as %s gives no lease (%s); check the server, and url under [cluster]",
				spell(share.FallbackBPS), m.config.Server, cmp.Or(m.cause(), "no answer in time"))
		}
		if share.LimitBPS < math.Floor(c.Rate.PerSecond()) {
			warn(control.ClusterRatesDiffer, "shares %s, as another gateway has that lower cluster_rate; give all the same", spell(share.LimitBPS))
		}
		if share.Gateways > c.expected {
			warn(control.ClusterGateways, "is shared by %d gateways, and %d are expected; raise gateways under [cluster], or those that start without Redis take too much", share.Gateways, c.expected)
		}
	}
	return warnings
}

// note counts a renewal's outcome, and logs warnings as they come and go.
func (m *Member) note(err error) {
	m.mu.Lock()
	if m.lastError = err; err == nil {
		m.renewals++
	} else {
		m.failures++
	}
	warnings := m.warnings()
	m.mu.Unlock()

	var kinds []string
	for _, warning := range warnings {
		if kinds = append(kinds, warning.Kind); !slices.Contains(m.logged, warning.Kind) {
			m.log.Warn(warning.Message)
		}
	}
	if slices.Contains(m.logged, control.ClusterFallback) && !slices.Contains(kinds, control.ClusterFallback) {
		m.log.Info("the cluster gives leases again")
	}
	m.logged = kinds
}
