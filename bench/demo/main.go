// Demo sends a bursty stream and a call through a slow modem, without weir and with it, and
// shows the difference. scripts/demo builds and starts it.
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

const (
	sendTime    = 6 * time.Second
	burstPeriod = time.Second
	burstyRate  = 4 * traffic.Mbit
	burstyPort  = 9000
	voicePort   = 5004
)

var modem = lab.Modem{Rate: "10mbit", Buffer: 300 * time.Millisecond}

var config = fmt.Sprintf(`interface = "wan"
upload    = "9500kbit"

[[class]]
name     = "voice"
rate     = "200kbit"
priority = 0
match    = [{ proto = "udp", remote_port = %d }]

[[class]]
name   = "bursty"
rate   = "4mbit"
bucket = "600kB"
match  = [{ proto = "udp", remote_port = %d }]
`, voicePort, burstyPort)

// outcome is what the server received of the two streams.
type outcome struct{ bursty, voice traffic.Trace }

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
	fmt.Printf("The client makes a voice call, and sends %v in one burst every %v.\n", burstyRate, burstPeriod)
	fmt.Printf("First %v without weir, then %v with weir on the router, configured so:\n\n%s\n", sendTime, sendTime, config)
	without, err := send(ctx, l)
	if err != nil {
		return err
	}
	daemon, err := l.StartWeir(l.Router, config)
	if err != nil {
		return err
	}
	with, err := send(ctx, l)
	if err := errors.Join(err, daemon.Stop()); err != nil {
		return err
	}
	fmt.Printf("%s\n\n%s\n\n%s\n", plotRates("without weir", without.bursty), plotRates("with weir", with.bursty), compare(without, with))
	return nil
}

func burstySchedule() traffic.Schedule {
	return traffic.Constant(burstyRate, sendTime, 1250).Batched(burstPeriod)
}

func send(ctx context.Context, l *lab.Lab) (outcome, error) {
	traces, err := traffic.RunAll(ctx,
		traffic.Upload(l, lab.Server4, burstyPort, burstySchedule()),
		traffic.Upload(l, lab.Server4, voicePort, traffic.Voice(sendTime)))
	if err != nil {
		return outcome{}, err
	}
	for _, trace := range traces {
		if len(trace.Arrivals) < 2 {
			return outcome{}, fmt.Errorf("only %d of %d packets crossed the lab", len(trace.Arrivals), trace.Sent)
		}
	}
	return outcome{bursty: traces[0], voice: traces[1]}, nil
}
