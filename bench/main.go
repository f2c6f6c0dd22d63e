// Bench measures the weir daemon beside the kernel's shapers and a plain TUN loop, in a lab of
// network namespaces, and says which targets it meets:
//
//	sudo go run ./bench
//
// A scenario is one file that lists trials and registers them.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/weir-shaper/weir/internal/lab"
)

type options struct {
	Scenarios []string      `default:"${scenarios}" enum:"${scenarios}" help:"Scenarios to run (default: ${default})."`
	Case      string        `placeholder:"TEXT" help:"Run only the cases whose name contains this, such as '30 Mbit/s'."`
	Runs      int           `default:"3" help:"Runs of each case. The contenders take turns within a run."`
	Duration  time.Duration `default:"2s" help:"Measured time of one run."`
	JSON      string        `placeholder:"FILE" type:"path" help:"Also write every figure to this file."`
	PlainLoop bool          `hidden:""`
}

func (o *options) Validate() error {
	if o.Runs < 1 || o.Duration < time.Second {
		return errors.New("give --runs of 1 or more, and a --duration of 1s or more")
	}
	return nil
}

func main() {
	var o options
	command := kong.Parse(&o,
		kong.Description("Measure weir beside kernel TBF and HTB and a plain TUN loop. Needs root."),
		kong.Vars{"scenarios": strings.Join(slices.Sorted(maps.Keys(scenarios)), ",")})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	run := benchmark
	if o.PlainLoop {
		run = runPlainLoop
	}
	err := run(ctx, o)
	stop()
	command.FatalIfErrorf(err)
}

func benchmark(ctx context.Context, o options) (err error) {
	trials := o.trials()
	if len(trials) == 0 {
		return fmt.Errorf("no case of %s has %q in its name", strings.Join(o.Scenarios, ", "), o.Case)
	}
	results, err := newReport(o)
	if err != nil {
		return err
	}
	l, err := lab.Up(lab.Modem{})
	if err != nil {
		return err
	}
	// What was measured before an error or Ctrl-C is still reported.
	defer func() { err = errors.Join(err, l.Down(), results.publish(o.JSON)) }()

	for i, trial := range trials {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s\n", i+1, len(trials), trial.name)
		rows, err := trial.run(ctx, l, o)
		if err != nil {
			return fmt.Errorf("%s: %w", trial.name, err)
		}
		results.Rows = append(results.Rows, rows...)
	}
	return nil
}

func (o *options) trials() []trial {
	var chosen []trial
	for _, scenario := range o.Scenarios {
		for _, trial := range scenarios[scenario] {
			if strings.Contains(trial.name, o.Case) {
				trial.name = scenario + ": " + trial.name
				chosen = append(chosen, trial)
			}
		}
	}
	return chosen
}
