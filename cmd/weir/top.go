package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/top"
)

const shortestTopInterval = 100 * time.Millisecond

type topCommand struct {
	Interval time.Duration `default:"1s" placeholder:"TIME" help:"How often to measure and redraw. The default is ${default}."`
	ASCII    bool          `help:"Draw with ASCII only, as in a locale that is not UTF-8."`
}

func (*topCommand) Help() string {
	return `Rates, delays and drops of classes are those of the last interval. USED is the share of the reserved rate; above 100% the class borrows. Hosts and flows show what they offer, before any drop.

Keys: 1 to 6 or Tab choose a page, and the arrows scroll it; g graphs rate, delay or drops; p pauses; q quits.

Examples:

  sudo weir top
  ssh -t gateway sudo weir top --interval 5s`
}

func (c *topCommand) Run(env environment) error {
	if c.Interval < shortestTopInterval {
		return &config.Error{Where: "--interval", Message: fmt.Sprintf("%v is too short; give %v or more", c.Interval, shortestTopInterval)}
	}
	if out, ok := env.stdout.(*os.File); !ok || !term.IsTerminal(int(out.Fd())) {
		return errors.New(`top needs a terminal; over SSH use "ssh -t", and in a script "weir status --json"`)
	}
	if os.Getenv("TERM") == "dumb" {
		return errors.New(`top cannot draw where TERM is "dumb"; use another terminal, or "weir status"`)
	}
	return top.Run(env.stdout, top.Options{Socket: env.socket, Interval: c.Interval, ASCII: c.ASCII || !top.DrawsBlocks(os.Getenv)})
}
