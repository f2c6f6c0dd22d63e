package main

import (
	"fmt"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

var measures = []struct {
	name string
	of   func(traffic.Trace) string
}{
	{"rate, mean", func(t traffic.Trace) string { return meanRate(t).String() }},
	{"rate, busiest " + step.String(), func(t traffic.Trace) string { return peakRate(t).String() }},
	{"jitter, 99th percentile", func(t traffic.Trace) string { return milliseconds(t.Arrivals.Jitter().Percentile(99)) }},
	{"delay, median", func(t traffic.Trace) string { return milliseconds(t.Arrivals.Delays().Percentile(50)) }},
	{"delay, 99th percentile", func(t traffic.Trace) string { return milliseconds(t.Arrivals.Delays().Percentile(99)) }},
	{"lost", func(t traffic.Trace) string { return fmt.Sprintf("%d of %d", t.Lost(), t.Sent) }},
}

// meanRate spreads what arrived over the time of sending.
func meanRate(trace traffic.Trace) traffic.Rate {
	var bytes int64
	for _, arrival := range trace.Arrivals {
		bytes += int64(arrival.Size)
	}
	return traffic.RateOf(bytes, sendTime)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", 1000*d.Seconds()) }

// compare sets the two outcomes side by side.
func compare(without, with outcome) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.AppendHeader(table.Row{"stream", "at the server", "without weir", "with weir"})
	t.SetColumnConfigs([]table.ColumnConfig{
		{Number: 1, AutoMerge: true}, {Number: 3, Align: text.AlignRight}, {Number: 4, Align: text.AlignRight},
	})
	add := func(stream string, without, with traffic.Trace) {
		t.AppendSeparator()
		for _, measure := range measures {
			t.AppendRow(table.Row{stream, measure.name, measure.of(without), measure.of(with)})
		}
	}
	add("voice", without.voice, with.voice)
	add("bursty", without.bursty, with.bursty)
	t.SetCaption("A burst waits in its own bucket to leave at a constant rate.\nThat keeps the modem's queue empty for the call.")
	return t.Render()
}
