package main

import (
	"context"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/weir-shaper/weir/internal/daemon"
)

type runCommand struct{ configFlags }

func (*runCommand) Help() string {
	return `Stays in the foreground and logs to standard error. Waits for an interface that is not there yet. On SIGTERM or Ctrl-C it sends what is queued and puts the network back as it was.

Examples:

  sudo weir run --interface eth0 --upload 20mbit --download 100mbit
  sudo weir run --interface wlan0 --upload 5mbit --exempt lan
  sudo weir run --route 203.0.113.0/24 --upload 20mbit
  sudo weir run --config weir.toml`
}

func (c *runCommand) Run(env environment) error {
	cfg, err := c.source().LoadForDaemon()
	if err != nil {
		return err
	}
	// A closed terminal or log pipe must not end the daemon without its clean-up.
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return daemon.Run(ctx, cfg, env.socket, slog.New(slog.NewTextHandler(env.stderr, nil)))
}
