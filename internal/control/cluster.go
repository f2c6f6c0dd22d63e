package control

import (
	"math"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/plain"
	"github.com/weir-shaper/weir/shaper"
)

// The kinds of warning about a cluster.
const (
	ClusterFallback    = "cluster_fallback"
	ClusterRatesDiffer = "cluster_rates_differ"
	ClusterGateways    = "cluster_gateways"
)

// Cluster is this gateway's part in shared limits.
type Cluster struct {
	Name   string `json:"name"`
	Server string `json:"server"` // without user and password
	ID     string `json:"id"`
	// Connected says that the latest renewal worked. If not, LastError says why.
	Connected bool    `json:"connected"`
	LastError string  `json:"last_error,omitempty"`
	Renewals  int64   `json:"renewals"`
	Failures  int64   `json:"failures"`
	Shares    []Share `json:"shares"`
}

// Share is this gateway's part in the limit of one class in one direction.
type Share struct {
	Class     string `json:"class"`
	Direction string `json:"direction"`
	// LimitBPS is the lowest cluster_rate among the gateways, and Gateways their
	// number, when Redis last answered.
	LimitBPS    float64 `json:"limit_bps"`
	Gateways    int     `json:"gateways"`
	ShareBPS    float64 `json:"share_bps"`
	DemandBPS   float64 `json:"demand_bps"`
	FallbackBPS float64 `json:"fallback_bps"`
	// OnFallback says that the lease has run out.
	OnFallback bool `json:"on_fallback"`
}

func (c *Cluster) addTo(page *plain.Page) {
	if c == nil {
		return
	}
	state := "connected"
	if !c.Connected {
		state = "not connected"
	}
	page.Row()
	page.Linef("cluster %s: %s to %s", c.Name, state, c.Server)
	page.Row("CLASS", "DIRECTION", "LIMIT", "GATEWAYS", "DEMAND", "SHARE", "FALLBACK")
	kilobits := func(bps float64) string { return config.FormatRate(shaper.BitsPerSecond(math.Round(bps/1e3) * 1e3)) }
	for _, s := range c.Shares {
		page.Row(s.Class, s.Direction,
			kilobits(s.LimitBPS), decimal(int64(s.Gateways)), kilobits(s.DemandBPS), kilobits(s.ShareBPS), kilobits(s.FallbackBPS))
	}
}
