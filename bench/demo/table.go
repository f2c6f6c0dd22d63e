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

// comparison sets what the server received without weir beside what it received with it.
type comparison struct{ table.Writer }

func newComparison() comparison {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.AppendHeader(table.Row{"stream", "at the server", "without weir", "with weir"})
	t.SetColumnConfigs([]table.ColumnConfig{
		{Number: 1, AutoMerge: true}, {Number: 3, Align: text.AlignRight}, {Number: 4, Align: text.AlignRight},
	})
	return comparison{t}
}

func (c comparison) add(stream string, without, with traffic.Trace) {
	for _, measure := range measures {
		c.AppendRow(table.Row{stream, measure.name, measure.of(without), measure.of(with)})
	}
	c.AppendSeparator()
}
