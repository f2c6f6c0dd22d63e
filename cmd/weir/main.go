// Weir is a traffic shaper for Linux that runs in userspace.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/plain"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitBadInput = 2
)

const description = `Shape network traffic with leaky buckets.

  sudo weir run --interface eth0 --upload 20mbit --download 100mbit

Exit status: 0 done, 1 failed, 2 bad flags or configuration.`

type commandLine struct {
	Instance *string `xor:"daemon" placeholder:"NAME" help:"Which of several daemons is meant: NAME for the service weir@NAME."`
	Socket   string  `xor:"daemon" placeholder:"PATH" help:"The daemon's control socket. By default it is under /run/weir/, and is found alone."`

	Run     runCommand     `cmd:"" help:"Shape traffic until stopped. Needs root."`
	Check   checkCommand   `cmd:"" help:"Validate a configuration and print what it works out to."`
	Status  statusCommand  `cmd:"" help:"Show the counters and delay of each class. Needs root."`
	Flows   flowsCommand   `cmd:"" help:"List live flows, with their class and the quality of calls. Needs root."`
	Top     topCommand     `cmd:"" help:"Watch classes, hosts, flows and calls live. Needs root."`
	Reload  reloadCommand  `cmd:"" help:"Apply the changed configuration file. Needs root."`
	Confirm confirmCommand `cmd:"" help:"Keep a reload that would undo itself. Needs root."`
	Replay  replayCommand  `cmd:"" help:"Try a configuration on a packet capture."`
	Cleanup cleanupCommand `cmd:"" help:"Remove what a killed daemon left. Needs root."`
	Manual  manualCommand  `cmd:"" help:"Print the man page."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// environment is what every command is given.
type environment struct {
	stdout, stderr io.Writer
	socket         string
}

func main() {
	os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr))
}

func newParser(stdout, stderr io.Writer) (*kong.Kong, *commandLine) {
	line := commandLine{Run: runCommand{newConfigFlags()}, Check: checkCommand{configFlags: newConfigFlags()}}
	line.Replay.configFlags = newConfigFlags()
	return kong.Must(&line, kong.Name("weir"), kong.Description(description),
		kong.Vars{"flowOrders": strings.Join(control.FlowOrders(), ", ")},
		kong.Writers(stdout, stderr), kong.ConfigureHelp(kong.HelpOptions{Compact: true})), &line
}

// Validate keeps an unset shell variable from passing for "the only daemon".
func (line *commandLine) Validate() error {
	if line.Instance != nil && *line.Instance == "" {
		return errors.New("--instance is empty; give a name, or leave the flag out")
	}
	return nil
}

// run gives an instance its socket among the default ones, where a client finds a lone daemon.
func (line *commandLine) run(command *kong.Context) (err error) {
	env := environment{command.Stdout, command.Stderr, line.Socket}
	if line.Instance != nil {
		if env.socket, err = control.DefaultPath(*line.Instance); err != nil {
			return err
		}
	}
	return command.Run(env, command.Kong)
}

func hasTypesetDash(arg string) bool { return strings.IndexAny(arg, "–—−－") == 0 }

func execute(args []string, stdout, stderr io.Writer) (exitStatus int) {
	parser, line := newParser(stdout, stderr)
	if completeLine(parser) {
		return exitDone
	}
	command, err := parser.Parse(args)
	if err != nil {
		fix := "see weir --help"
		if slices.ContainsFunc(args, hasTypesetDash) {
			fix = "a flag starts with two hyphens, which a word processor has made into a dash; type them again"
		}
		fmt.Fprintf(stderr, "weir: %s (%s)\n", plain.Text(err.Error()), fix)
		return exitBadInput
	}
	if err = line.run(command); err == nil {
		return exitDone
	}
	// Joined errors come on several lines.
	fmt.Fprintf(stderr, "weir: %s\n", plain.Text(strings.ReplaceAll(err.Error(), "\n", "; ")))
	if _, ok := errors.AsType[*config.Error](err); ok {
		return exitBadInput
	}
	return exitFailed
}
