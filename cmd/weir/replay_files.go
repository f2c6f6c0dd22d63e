package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/weir-shaper/weir/internal/replay"
)

// replayFiles is what a replay writes. Either may be nil.
type replayFiles struct{ out, plot *replay.Destination }

func (c *replayCommand) checkOverwrites() error {
	type file struct{ role, path string }
	taken := []file{{"the capture", c.Capture}, {"the configuration", c.source().Path}}
	if c.Capture == standardStream {
		taken[0].path = os.Stdin.Name()
	}
	for _, written := range []file{{"--out", c.Out}, {"--plot", c.Plot}} {
		for _, other := range taken {
			if written.path != "" && other.path != "" && replay.SameFile(written.path, other.path) {
				return fmt.Errorf("%s %s would overwrite %s; name another file", written.role, written.path, other.role)
			}
		}
		taken = append(taken, written)
	}
	return nil
}

func (c *replayCommand) createFiles() (files replayFiles, err error) {
	create := func(flag, path string) (file *replay.Destination) {
		if path == "" || err != nil {
			return nil
		}
		if file, err = replay.Create(path); err != nil {
			err = fmt.Errorf("%s %s: %w; name a file in a folder that you may write to", flag, path, err)
		}
		return file
	}
	if files = (replayFiles{create("--out", c.Out), create("--plot", c.Plot)}); err != nil {
		files.discard()
	}
	return files, err
}

func (f replayFiles) keep(result *replay.Result, plotFormat string) error {
	if f.plot != nil {
		if err := result.WritePlot(f.plot, plotFormat); err != nil {
			return fmt.Errorf("cannot write the plot: %w", replay.Cause(err))
		}
		if err := f.plot.Keep(); err != nil {
			return err
		}
	}
	if f.out != nil {
		return f.out.Keep()
	}
	return nil
}

func (f replayFiles) discard() {
	for _, file := range []*replay.Destination{f.out, f.plot} {
		if file != nil {
			_ = file.Discard() // the error that led here is the one to report
		}
	}
}

// discardOnSignal keeps an interrupted replay from leaving temporary files. It
// ends the process, since a read from a pipe cannot be cancelled.
func (f replayFiles) discardOnSignal() (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if _, received := <-signals; received {
			f.discard()
			fmt.Fprintln(os.Stderr, "weir: interrupted; no file was written")
			os.Exit(exitFailed)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
