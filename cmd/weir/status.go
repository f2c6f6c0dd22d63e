package main

import (
	"errors"

	"github.com/weir-shaper/weir/internal/control"
)

type statusCommand struct {
	JSON bool `help:"Print JSON instead of a table."`
}

func (*statusCommand) Help() string {
	return `Counts are packets since the start. Device drops are packets that the kernel dropped because weir fell behind; forfeited is lateness that was not made up. Exits 0 only while the daemon is shaping; while it waits, as for its interface, the reason is printed.

Examples:

  sudo weir status
  sudo weir status --json | jq '.upload.classes[].dropped_packets'`
}

func (c *statusCommand) Run(env environment) error {
	status, err := control.FetchStatus(env.socket)
	if err != nil {
		return err
	}
	write := status.WriteTable
	if c.JSON {
		write = status.WriteJSON
	}
	return errors.Join(write(env.stdout), status.Err())
}
