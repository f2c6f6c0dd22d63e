package main

import "io"

type checkCommand struct{ configFlags }

func (*checkCommand) Help() string {
	return `Prints each class of each direction with its rate, bucket and worst-case delay. Needs no root, and touches no device.

Examples:

  weir check --config weir.toml
  weir check --config weir.toml --upload 5mbit`
}

func (c *checkCommand) Run(env environment) error {
	cfg, err := c.source().Load()
	if err != nil {
		return err
	}
	_, err = io.WriteString(env.stdout, cfg.Describe())
	return err
}
