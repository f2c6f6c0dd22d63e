package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Widths that keep a table of four metrics within about 130 columns.
const (
	caseColumns   = 18
	metricColumns = 84 // for all metrics together
)

var verdictMarks = map[string]string{met: " ✓", missed: " ✗"}

// form renders the table of one scenario, which has so many metrics.
type form func(scenario string, t table.Writer, metrics int) string

func forTerminal(scenario string, t table.Writer, metrics int) string {
	columns := []table.ColumnConfig{{Number: 1, WidthMax: caseColumns, WidthMaxEnforcer: text.WrapSoft}}
	for i := range metrics {
		columns = append(columns, table.ColumnConfig{Number: 3 + i, WidthMax: metricColumns / metrics, WidthMaxEnforcer: text.WrapSoft})
	}
	t.SetColumnConfigs(columns)
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault // capitals would turn µs into MS
	return scenario + "\n" + t.Render()
}

func asMarkdown(scenario string, t table.Writer, _ int) string {
	return "### " + scenario + "\n\n" + t.RenderMarkdown()
}

// render gives a table for each scenario, with a row for each contender of each case.
func (r *report) render(in form) string {
	var page strings.Builder
	for _, scenario := range distinct(r.Rows, func(r row) string { return r.Scenario }) {
		rows := slices.DeleteFunc(slices.Clone(r.Rows), func(r row) bool { return r.Scenario != scenario })
		metrics := distinct(rows, func(r row) string { return r.Metric })
		t := table.NewWriter()
		header := table.Row{"case", "shaper"}
		for _, metric := range metrics {
			header = append(header, metric)
		}
		t.AppendHeader(header)
		for _, name := range distinct(rows, func(r row) string { return r.Case }) {
			t.AppendSeparator()
			t.AppendRows(caseLines(name, metrics, rows))
		}
		page.WriteString(in(scenario, t, len(metrics)) + "\n\n")
	}
	fmt.Fprintf(&page, "Median (least–most) of %d runs with --duration %gs and --video-duration %gs; ✓ target met, ✗ missed; ÷ is the ratio to the lower peer in the same run.\n%s.\n",
		r.Runs, r.DurationSeconds, r.VideoSeconds, r.Machine)
	return page.String()
}

// caseLines returns a line for each contender that has figures, and one for the targets.
func caseLines(name string, metrics []string, rows []row) (lines []table.Row) {
	add := func(label string, cell func(row) string) {
		line := slices.Repeat(table.Row{""}, 2+len(metrics))
		for _, r := range rows {
			if cell(r) != "" {
				line[1], line[2+slices.Index(metrics, r.Metric)] = label, cell(r)
			}
		}
		if line[1] != "" {
			lines = append(lines, line)
		}
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Case != name })
	for _, contender := range rows[0].order {
		add(contender, func(r row) string { return r.Contenders[contender].String() })
		add("  ÷ "+rows[0].Contenders[contender].Peer, func(r row) string {
			if ratio := r.Contenders[contender].Ratio; ratio != nil {
				return ratio.String()
			}
			return ""
		})
	}
	add("target", func(r row) string { return r.Target })
	lines[0][0] = name
	return lines
}

// distinct returns the keys of the rows, in the order in which they first appear.
func distinct(rows []row, key func(row) string) (keys []string) {
	for _, r := range rows {
		if !slices.Contains(keys, key(r)) {
			keys = append(keys, key(r))
		}
	}
	return keys
}

func (s sample) String() string {
	switch len(s.Runs) {
	case 0:
		return ""
	case 1:
		return number(s.Median) + verdictMarks[s.Verdict]
	}
	return fmt.Sprintf("%s%s (%s–%s)", number(s.Median), verdictMarks[s.Verdict], number(slices.Min(s.Runs)), number(slices.Max(s.Runs)))
}

// number gives about three significant digits, and never an exponent.
func number(value float64) string {
	decimals := 0
	for limit := 100.0; value != 0 && math.Abs(value) < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
