package main

import (
	"io"

	"github.com/weir-shaper/weir/internal/config"
)

type checkCommand struct {
	configFlags
	PrintBuiltin bool `help:"Print the built-in classes as TOML, to start a file from, and check nothing."`
}

func (*checkCommand) Help() string {
	return `Prints each class of each direction with its rate, bucket and worst-case delay. Needs no root, and touches no device.

Examples:

  weir check --config weir.toml
  weir check --config weir.toml --upload 5mbit
  weir check --print-builtin`
}

func (c *checkCommand) Run(env environment) error {
	if c.PrintBuiltin {
		_, err := io.WriteString(env.stdout, config.Builtin)
		return err
	}
	cfg, err := c.source().Load()
	if err != nil {
		return err
	}
	_, err = io.WriteString(env.stdout, cfg.Describe())
	return err
}
