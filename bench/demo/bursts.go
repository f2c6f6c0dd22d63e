package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	burstPeriod = time.Second
	burstyRate  = 4 * traffic.Mbit
	burstyPort  = 9000
)

var burstyClass = fmt.Sprintf(`[[class]]
name   = "bursty"
rate   = "4mbit"
bucket = "600kB"
match  = [{ proto = "udp", remote_port = %d }]
`, burstyPort)

func burstySchedule() traffic.Schedule {
	return traffic.Constant(burstyRate, sendTime, 1250).Batched(burstPeriod)
}

func showBursts(ctx context.Context, l *lab.Lab) error {
	fmt.Printf("1. The leaky bucket. The client sends %v in one burst every %v.\n", burstyRate, burstPeriod)
	fmt.Printf("First %v without weir, then %[1]v with weir on the router and this class:\n\n%s\n", sendTime, burstyClass)
	without, with, err := withoutAndWith(l, burstyClass, func() (traffic.Trace, error) {
		return traffic.Upload(l, lab.Server4, burstyPort, burstySchedule()).Run(ctx)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(crossed(without), crossed(with)); err != nil {
		return err
	}
	results := newComparison()
	results.AppendRow(table.Row{"bursty", "rate, busiest " + step.String(), peakRate(without), peakRate(with)})
	results.add("bursty", without, with)
	results.SetCaption("A burst waits in its bucket to leave at a constant rate.\n" +
		"The jitter is that wait: each packet waits one gap longer than the last.")
	fmt.Printf("%s\n\n%s\n\n%s\n\n", plotRates("without weir", without), plotRates("with weir", with), results.Render())
	return nil
}
