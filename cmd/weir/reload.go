package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

type reloadCommand struct {
	RevertAfter *time.Duration `placeholder:"TIME" help:"Undo the change after this time, such as 60s, unless \"weir confirm\" follows."`
}

func (*reloadCommand) Help() string {
	return `The daemon reads its file again, and changes rates, rules and classes without losing a queued packet. A file with an error, or with a change that needs a restart, changes nothing. SIGHUP does the same.

Examples:

  sudo weir reload
  sudo weir reload --revert-after 60s`
}

// Validate keeps a time of zero from passing for no safety net.
func (c *reloadCommand) Validate() error {
	if c.RevertAfter != nil && *c.RevertAfter <= 0 {
		return errors.New("--revert-after must be above zero, such as 60s")
	}
	return nil
}

func (c *reloadCommand) Run(env environment) error {
	var revertAfter time.Duration
	if c.RevertAfter != nil {
		revertAfter = *c.RevertAfter
	}
	return env.report(control.Reload(env.socket, revertAfter))
}

type confirmCommand struct{}

func (*confirmCommand) Run(env environment) error { return env.report(control.Confirm(env.socket)) }

func (env environment) report(done string, err error) error {
	if err == nil {
		_, err = fmt.Fprintln(env.stdout, done)
	}
	return err
}
