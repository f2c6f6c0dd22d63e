package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab/fleet"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func startFleet(t *testing.T) *fleet.Fleet {
	t.Helper()
	labtest.Need(t, "redis-server")
	f, err := fleet.Start(labtest.Up(t), "")
	must(t, err)
	return f
}

// awaitShare waits until a gateway's share is within 5% of the limit of the given part of it.
func awaitShare(g fleet.Gateway, part float64, onFallback bool) error {
	return g.Await(func() error {
		var status struct {
			Cluster struct {
				Shares []struct {
					BPS        float64 `json:"share_bps"`
					OnFallback bool    `json:"on_fallback"`
				}
			}
		}
		text, err := g.Ask("status", "--json")
		if err == nil {
			err = json.Unmarshal([]byte(text), &status)
		}
		if err != nil {
			return err
		}
		share := status.Cluster.Shares[0]
		if off := share.BPS/float64(fleet.Limit) - part; off < -0.05 || off > 0.05 || share.OnFallback != onFallback {
			return fmt.Errorf("the share is %+v, want %.2f of the limit, on fallback %v", share, part, onFallback)
		}
		return nil
	})
}

func TestGatewaysKeepOneLimitThroughFaultsOfRedis(t *testing.T) {
	const tenth, end = time.Second / 10, 8 * time.Second
	f := startFleet(t)
	must(t, awaitShare(f.Gateways[0], 1.0/3, false))
	record, err := f.Run(t.Context(),
		[...]traffic.Schedule{fleet.Offer(1.2, 0, end), fleet.Offer(1.2, 16*tenth, end), fleet.Offer(1.2, 16*tenth, end)},
		fleet.Event{At: 15 * tenth, Do: (*fleet.Fleet).FreezeRedis},
		fleet.Event{At: 30 * tenth, Do: (*fleet.Fleet).ThawRedis},
		fleet.Event{At: 40 * tenth, Do: (*fleet.Fleet).RestartRedis},
		fleet.Event{At: 50 * tenth, Do: (*fleet.Fleet).KillRedis},
		fleet.Event{At: 65 * tenth, Do: (*fleet.Fleet).StartRedis})
	must(t, err)
	// A busy machine only lowers the sum, so the lower bound is loose.
	if peak := record.Peak(); peak > 1.02 || peak < 0.7 {
		t.Errorf("the busiest second has %.3f of the limit, want 0.7 to 1.02", peak)
	}
	for i, rate := range record.Each(30*tenth, end) {
		if rate < 0.2 {
			t.Errorf("gateway %d sent %.3f of the limit, want about a third", i, rate)
		}
	}
}

func TestTCPGetsTheSharesOfIdleStoppedAndDeadGateways(t *testing.T) {
	f := startFleet(t)
	last := f.Gateways[2]
	greedy := func(g fleet.Gateway) *traffic.Crowd {
		crowd, err := traffic.StartCrowd(t.Context(), traffic.Bulk{From: g.From, To: g.To, Destination: g.Destination})
		must(t, err)
		return crowd
	}
	crowd := greedy(last)
	must(t, awaitShare(last, 1, false))
	first, second := greedy(f.Gateways[0]), greedy(f.Gateways[1])
	must(t, awaitShare(last, 1.0/3, false))
	must(t, f.KillFirst())
	must(t, first.Stop())
	must(t, awaitShare(last, 0.5, false))
	must(t, f.Gateways[1].Stop())
	must(t, second.Stop())
	must(t, awaitShare(last, 1, false))
	must(t, crowd.Stop())
}

func TestGatewayWithoutRedisSaysSoAndKeepsItsPassword(t *testing.T) {
	f := startFleet(t)
	g := f.Gateways[0]
	must(t, awaitShare(g, 1.0/3, false))
	must(t, f.CutOffFirst())
	must(t, awaitShare(g, 1.0/3, true))
	status, err := g.Ask("status")
	must(t, err)
	const warning = "fallback share of 4mbit"
	must(t, g.Await(func() error {
		if !strings.Contains(status, warning) || !strings.Contains(g.Stderr(), warning) {
			return fmt.Errorf("want %q in both of:\n%s\n%s", warning, status, g.Stderr())
		}
		return nil
	}))
	asJSON, err := g.Ask("status", "--json")
	must(t, err)
	if all := status + asJSON + g.Stderr(); strings.Contains(all, fleet.Password) {
		t.Errorf("the password shows:\n%s", all)
	}
}

func TestReloadChangesTheClustersRateNameAndServer(t *testing.T) {
	f := startFleet(t)
	g := f.Gateways[2]
	change := func(from, to string) {
		text, err := os.ReadFile(g.Config)
		must(t, err)
		must(t, os.WriteFile(g.Config, []byte(strings.Replace(string(text), from, to, 1)), 0o600))
		_, err = g.Ask("reload")
		must(t, err)
	}
	change("12000000bit", "6mbit")
	must(t, awaitShare(f.Gateways[0], 0.5/3, false)) // the lowest rate holds for all
	change("edge", "other")
	must(t, awaitShare(f.Gateways[0], 0.5, false))
	must(t, awaitShare(g, 0.5, false))
	change(fleet.Password, "wrong")
	must(t, awaitShare(g, 0.5/3, true))
}
