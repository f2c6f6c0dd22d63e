package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/cheggaaa/pb/v3"
	"golang.org/x/term"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/replay"
)

const (
	standardStream = "-"
	// smallestMTU is the packet that every IPv4 host must accept (RFC 791).
	smallestMTU = 576
)

type replayCommand struct {
	Capture string `arg:"" help:"A pcap or pcapng file, which may be gzipped; - for standard input."`
	configFlags
	Local []string `placeholder:"PREFIX" help:"Packets to this prefix are download; all others are upload. There may be several."`
	MTU   int      `placeholder:"BYTES" help:"Cut longer TCP packets into segments, for a capture taken with offloads on."`
	JSON  bool     `help:"Print JSON, with every flow, instead of tables."`
	Out   string   `placeholder:"FILE" help:"Write the packets that leave as pcap, at their departure times."`
	Plot  string   `placeholder:"FILE" help:"Draw each class's rates, bucket level and drops, as .svg or .png."`
}

func (*replayCommand) Help() string {
	return `Runs the capture through the daemon's engine on a virtual clock. Needs no root, and touches no device.

Examples:

  weir replay --upload 2mbit call.pcapng
  weir replay --config weir.toml --local 192.168.1.0/24 --plot classes.png evening.pcap.gz`
}

func (c *replayCommand) plotFormat() string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(c.Plot), "."))
}

// Validate refuses flags that could not work, before anything is read or written.
func (c *replayCommand) Validate() error {
	switch format := c.plotFormat(); {
	case c.Plot != "" && format != "svg" && format != "png":
		return fmt.Errorf("--plot %s: the name must end in .svg or .png", c.Plot)
	case c.Out == standardStream:
		return errors.New("--out needs a file, as the results go to standard output")
	case c.MTU != 0 && (c.MTU < smallestMTU || c.MTU > math.MaxUint16):
		return fmt.Errorf("--mtu must be from %d to %d; Ethernet's is 1500", smallestMTU, math.MaxUint16)
	}
	return errors.Join(c.configFlags.Validate(), c.checkOverwrites())
}

func (c *replayCommand) Run(env environment) (err error) {
	options := replay.Options{MTU: c.MTU, Plot: c.Plot != ""}
	if options.Config, err = c.source().Load(); err != nil {
		return err
	}
	if options.Config.NeedsOwners() {
		fmt.Fprintln(env.stderr, "weir: warning: a capture does not say which program had a packet, so rules with app, user or unit fit nothing here; match by address or port to replay those classes")
	}
	options.Local = make([]netip.Prefix, len(c.Local))
	for i, text := range c.Local {
		if options.Local[i], err = config.ParsePrefixFlag("local", text); err != nil {
			return err
		}
	}
	input, name := os.Stdin, "standard input"
	if c.Capture != standardStream {
		name = c.Capture
		if input, err = os.Open(name); err != nil {
			return fmt.Errorf("%s: %w; name a capture that you may read", name, replay.Cause(err))
		}
		defer input.Close()
	}
	files, err := c.createFiles()
	if err != nil {
		return err
	}
	defer files.discardOnSignal()()
	defer files.discard()
	if files.out != nil {
		options.Out = files.out
	}

	watched, done := withProgress(input, env.stderr)
	result, unfinished := replay.Run(watched, options)
	if done(); unfinished != nil {
		unfinished = fmt.Errorf("%s: %w", name, unfinished)
	}
	if result == nil {
		return unfinished
	}
	if err := files.keep(result, c.plotFormat()); err != nil {
		return err
	}
	write := result.WriteTable
	if c.JSON {
		write = result.WriteJSON
	}
	return errors.Join(write(env.stdout), unfinished)
}

// withProgress shows how much of the input is read, if stderr is a terminal.
func withProgress(input *os.File, stderr io.Writer) (watched io.Reader, done func()) {
	terminal, isFile := stderr.(*os.File)
	info, err := input.Stat()
	if err != nil || !isFile || !term.IsTerminal(int(terminal.Fd())) {
		return input, func() {}
	}
	bar := pb.Simple.New(0).SetTotal(info.Size()).SetWriter(terminal).Set(pb.CleanOnFinish, true)
	return bar.Start().NewProxyReader(input), func() { bar.Finish() }
}
