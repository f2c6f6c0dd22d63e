package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/weir-shaper/weir/internal/daemon"
	"github.com/weir-shaper/weir/internal/logging"
)

type runCommand struct{ configFlags }

func (*runCommand) Help() string {
	return `Stays in the foreground and logs to standard error. Waits for an interface that is not there yet. SIGHUP reloads the file. On SIGTERM or Ctrl-C it sends what is queued and puts the network back as it was.

Examples:

  sudo weir run --interface eth0 --upload 20mbit --download 100mbit
  sudo weir run --interface wlan0 --upload 5mbit --exempt lan
  sudo weir run --route 203.0.113.0/24 --upload 20mbit
  sudo weir run --config weir.toml`
}

func (c *runCommand) Run(env environment) error {
	// A closed terminal or log pipe must not end the daemon without its clean-up.
	signal.Ignore(syscall.SIGPIPE)
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	log, flush := logging.New(env.stderr)
	defer flush()
	return daemon.Run(ctx, daemon.Options{Source: c.source(), Socket: env.socket, Reload: reload, Log: log})
}
