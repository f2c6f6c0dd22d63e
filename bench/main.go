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
)

type options struct {
	Scenarios     []string      `default:"${goals}" enum:"${scenarios}" help:"Any of ${enum}. The default is those with the goals for speed: ${default}."`
	Case          string        `placeholder:"TEXT" help:"Run only the cases whose name contains this, such as '30 Mbit/s'."`
	Contenders    []string      `placeholder:"NAME" help:"Run only these, such as weir,weir-download,htb. A target that needs another is left out."`
	Runs          int           `default:"5" help:"Runs of each case. The contenders take turns within a run."`
	Duration      time.Duration `default:"1s" help:"Measured time of one run. A shared link of 2 Mbit/s takes four times as long."`
	VideoDuration time.Duration `default:"4s" help:"Length of the video scenario's stream. Its target speaks of 10m."`
	Markdown      string        `placeholder:"FILE" type:"path" help:"Also write the tables to this file, as Markdown."`
	JSON          string        `placeholder:"FILE" type:"path" help:"Also write every figure to this file."`
	Plot          string        `placeholder:"PNG" type:"path" help:"Measure nothing, but draw the gap errors in the --json file."`
	PlainLoop     bool          `hidden:""`
}

func (o *options) Validate() error {
	if o.Runs < 1 || min(o.Duration, o.VideoDuration) < time.Second {
		return errors.New("give --runs of 1 or more, and durations of 1s or more")
	}
	if o.Plot != "" && o.JSON == "" {
		return errors.New("--plot draws the figures of an earlier run: name its file with --json")
	}
	return nil
}

// goalScenarios is what runs by default.
const goalScenarios = "gap,rate,tcp,small,cpu,queues,overload,polling,commands,engine,bucket,replay"

func main() {
	var o options
	names := slices.Sorted(maps.Keys(scenarios))
	command := kong.Parse(&o,
		kong.Description("Measure weir beside kernel TBF and HTB and a plain TUN loop. Needs root."),
		kong.Vars{"scenarios": strings.Join(names, ","), "goals": goalScenarios})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	run := benchmark
	if o.PlainLoop {
		run = runPlainLoop
	} else if o.Plot != "" {
		run = plotGaps
	}
	err := run(ctx, o)
	stop()
	command.FatalIfErrorf(err)
}

func benchmark(ctx context.Context, o options) (err error) {
	trials := o.trials()
	if len(trials) == 0 {
		return fmt.Errorf("no case of %s has %q in its name and one of the contenders", strings.Join(o.Scenarios, ", "), o.Case)
	}
	results, err := newReport(o)
	if err != nil {
		return err
	}
	// What was measured before an error or Ctrl-C is still reported.
	defer func() { err = errors.Join(err, results.publish(o)) }()

	for i, trial := range trials {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s: %s\n", i+1, len(trials), trial.scenario, trial.name)
		rows, err := trial.run(ctx, o)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", trial.scenario, trial.name, err)
		}
		results.Rows = append(results.Rows, rows...)
	}
	return nil
}

func (o *options) trials() []trial {
	var chosen []trial
	for _, scenario := range o.Scenarios {
		for _, trial := range scenarios[scenario] {
			trial.contenders = slices.DeleteFunc(slices.Clone(trial.contenders), o.leavesOut)
			if strings.Contains(trial.name, o.Case) && len(trial.contenders) > 0 {
				trial.scenario = scenario
				chosen = append(chosen, trial)
			}
		}
	}
	return chosen
}

func (o *options) leavesOut(c contender) bool {
	name := strings.NewReplacer(",", "", " ", "-").Replace(c.name)
	return len(o.Contenders) > 0 && !slices.ContainsFunc(o.Contenders, func(chosen string) bool { return strings.EqualFold(chosen, name) })
}
