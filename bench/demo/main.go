// Demo sends a bursty stream, and then a call beside many uploads, through a slow modem, without
// weir and with it, and shows the difference. scripts/demo builds and starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const sendTime = 6 * time.Second

var (
	modem     = lab.Modem{Rate: "10mbit", Buffer: 300 * time.Millisecond}
	linkFlags = []string{"--interface", "wan", "--upload", "9500kbit"}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := demonstrate(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demonstrate(ctx context.Context) (err error) {
	l, err := lab.Up(modem)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Down()) }()

	fmt.Printf("client ── router ── modem (%s, %v of buffer) ── server, in network namespaces\n\n", modem.Rate, modem.Buffer)
	if err := showBursts(ctx, l); err != nil {
		return err
	}
	return showCall(ctx, l)
}

// withoutAndWith sends twice, the second time with weir on the router.
func withoutAndWith[T any](l *lab.Lab, config string, send func() (T, error)) (without, with T, err error) {
	if without, err = send(); err != nil {
		return without, with, err
	}
	daemon, err := l.StartWeir(l.Router, config, linkFlags...)
	if err != nil {
		return without, with, err
	}
	with, err = send()
	return without, with, errors.Join(err, daemon.Stop())
}

// crossed fails for a trace that is too short to give figures.
func crossed(trace traffic.Trace) error {
	if len(trace.Arrivals) < 2 {
		return fmt.Errorf("only %d of %d packets crossed the lab", len(trace.Arrivals), trace.Sent)
	}
	return nil
}
