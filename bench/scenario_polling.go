package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	metricsAddress = "127.0.0.1:9477" // in the router's namespace
	pollPeriod     = 100 * time.Millisecond
	listingRate    = "listings a second"
)

// Whether clients that ask all the time, or stall, move the pacing.
func init() {
	watched := func(name string, measure measurement) contender {
		daemon := withClasses(name, attachToWAN, false, fmt.Sprintf("metrics = %q\n%s", metricsAddress, pacedClass))
		return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
			running, err := daemon.start(l, s)
			running.work = measure
			return running, err
		}}
	}
	gaps := gapsOf(pacedRate, pacedBytes)
	undisturbed := watched("undisturbed", gaps)
	unmoved := multiple(atMost, 1.1, undisturbed)
	scenarios["polling"] = []trial{{
		name: "10 Mbit/s, 60,000 flows", prepare: routeHosts, shaping: roomy(traffic.Gbit), against: []contender{undisturbed},
		contenders: []contender{undisturbed, watched("weir, polled", whilePolled(gaps)), watched("weir, stalled clients", whileStalled(gaps))},
		metrics:    []metric{{gapMedian, unmoved}, {gap90, unmoved}, {name: gap99}, {name: listingRate}, {name: cpuPercent}},
		measure:    withManyFlows(ownWork),
	}}
}

// withManyFlows fills weir's flow table first.
func withManyFlows(measure measurement) measurement {
	return func(ctx context.Context, s setup) (figures, error) {
		if s.daemon == nil {
			return measure(ctx, s)
		}
		// A busy machine may drop some packets before weir sees them.
		for range 3 {
			_, err := s.toEveryHost(1, 0).Run(ctx)
			status, statusErr := control.FetchStatus(s.daemon.Socket)
			if err := errors.Join(err, statusErr); err != nil {
				return nil, err
			}
			if status.Upload.Flows >= liveHosts {
				return measure(ctx, s)
			}
		}
		return nil, fmt.Errorf("the table never held %d flows", liveHosts)
	}
}

func whilePolled(measure measurement) measurement {
	return func(ctx context.Context, s setup) (figures, error) {
		listings, start := 0, time.Now()
		measured, err := beside(measure,
			poll(func(ctx context.Context, s setup) error { return s.command(ctx, "status") }),
			poll(scrape),
			poll(func(ctx context.Context, s setup) error {
				err := s.command(ctx, "flows")
				if err == nil {
					listings++
				}
				return err
			}))(ctx, s)
		if err == nil {
			measured[listingRate] = float64(listings) / time.Since(start).Seconds()
		}
		return measured, err
	}
}

// poll asks once a period, or as often as the answers come.
func poll(ask func(context.Context, setup) error) func(context.Context, setup) error {
	return func(ctx context.Context, s setup) error {
		for ticks := time.Tick(pollPeriod); ; <-ticks {
			if err := errors.Join(ask(ctx, s), ctx.Err()); err != nil {
				return err
			}
		}
	}
}

// command runs a client of the daemon as a user would, and discards its output.
func (s setup) command(ctx context.Context, args ...string) error {
	binary, err := lab.Binary()
	if err == nil {
		err = exec.CommandContext(ctx, binary, append(args, "--socket", s.daemon.Socket)...).Run()
	}
	if err != nil {
		return fmt.Errorf("weir %s: %w", args[0], err)
	}
	return nil
}

func (s setup) dialRouter(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = s.lab.Router.Do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func scrape(ctx context.Context, s setup) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+metricsAddress+"/metrics", nil)
	if err != nil {
		return err
	}
	answer, err := (&http.Transport{DialContext: s.dialRouter, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return errors.New("the metrics page says " + answer.Status)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}

// whileStalled has clients that ask and never read, and others that never finish asking.
func whileStalled(measure measurement) measurement {
	const eachKind = 8
	return func(ctx context.Context, s setup) (figures, error) {
		for _, client := range slices.Repeat([]struct{ network, address, says string }{
			{"unix", s.daemon.Socket, `{"command":"flows"}`},
			{"unix", s.daemon.Socket, `{"comm`},
			{"tcp", metricsAddress, "GET /metr"},
		}, eachKind) {
			conn, err := s.dialRouter(ctx, client.network, client.address)
			if err != nil {
				return nil, err
			}
			defer conn.Close()
			if _, err := io.WriteString(conn, client.says); err != nil {
				return nil, err
			}
		}
		return measure(ctx, s)
	}
}
