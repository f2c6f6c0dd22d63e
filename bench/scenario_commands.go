package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	startUpTime, statusTime, reloadTime = "start-up, ms", "status, ms", "reload, ms"
	flowsTime, topFlowsTime             = "flows, ms", "flows --limit 20, ms"
)

// How long the commands take, beside their like in tc. Start-up includes entering the lab, and for
// weir lasts until the first status, which is asked for every 10 ms.
func init() {
	metrics := []metric{{name: startUpTime}, {name: statusTime}, {name: reloadTime}, {name: flowsTime}, {name: topFlowsTime}}
	scenarios["commands"] = []trial{{
		name: "idle", shaping: roomy(traffic.Gbit), contenders: []contender{builtin, builtinRoutes, htb}, against: []contender{htb},
		metrics: metrics, measure: measureCommands,
	}, {
		name: "1,000 rules, 60,000 flows", shaping: roomy(traffic.Gbit), prepare: routeHosts,
		contenders: []contender{withClasses(weir.name, attachToWAN, false, thousandRules())},
		metrics:    metrics, measure: withManyFlows(measureCommands),
	}}
}

func measureCommands(ctx context.Context, s setup) (figures, error) {
	commands := map[string]string{statusTime: "status", reloadTime: "reload", flowsTime: "flows", topFlowsTime: "flows --limit 20"}
	run := s.command
	if s.daemon == nil {
		commands = map[string]string{statusTime: "-s class show dev wan", reloadTime: "class change dev wan classid 1:1 htb rate 900mbit quantum 65536"}
		run = func(ctx context.Context, args ...string) error {
			return exec.CommandContext(ctx, "tc", append([]string{"-netns", s.lab.Router.Namespace}, args...)...).Run()
		}
	} else if err := changeRate(s.daemon.Config, s.shaping.rate); err != nil {
		return nil, err
	}
	measured := figures{startUpTime: milliseconds(s.startUp)}
	for name, command := range commands {
		start := time.Now()
		if err := run(ctx, strings.Fields(command)...); err != nil {
			return nil, fmt.Errorf("%s: %w", command, err)
		}
		measured[name] = milliseconds(time.Since(start))
	}
	return measured, nil
}

// changeRate gives a reload something to do.
func changeRate(path string, rate traffic.Rate) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(text, []byte(spell(rate)), []byte(spell(0.9*rate)), 1), 0o600)
}
