package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// report is the outcome of a benchmark, as its JSON has it.
type report struct {
	Machine         string  `json:"machine"`
	Runs            int     `json:"runs"`
	DurationSeconds float64 `json:"duration_seconds"`
	Rows            []row   `json:"rows"`
}

// row is one metric of one trial.
type row struct {
	Case       string            `json:"case"`
	Metric     string            `json:"metric"`
	Contenders map[string]sample `json:"contenders"`
	Target     string            `json:"target,omitempty"`
	Verdict    string            `json:"verdict,omitempty"`
}

// sample is one contender's figure over all runs.
type sample struct {
	Median float64   `json:"median"`
	Runs   []float64 `json:"runs"`
}

func newReport(o options) (*report, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	cores, err := proc.CPUInfo()
	if err != nil {
		return nil, err
	}
	machine := fmt.Sprintf("%d × %s, Linux %s, %s",
		runtime.NumCPU(), cores[0].ModelName, unix.ByteSliceToString(system.Release[:]), runtime.Version())
	return &report{Machine: machine, Runs: o.Runs, DurationSeconds: o.Duration.Seconds()}, nil
}

func newRow(trial string, m metric, runs map[string][]float64) row {
	r := row{Case: trial, Metric: m.name, Contenders: map[string]sample{}}
	medians := map[string]float64{}
	for contender, values := range runs {
		sorted := slices.Sorted(slices.Values(values))
		medians[contender] = (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
		r.Contenders[contender] = sample{medians[contender], values}
	}
	if m.target != nil {
		words, met := m.target(medians)
		r.Target, r.Verdict = words, "missed"
		if met {
			r.Verdict = "met"
		}
	}
	return r
}

// publish prints the table, and writes the JSON if a path is given.
func (r *report) publish(jsonPath string) error {
	if len(r.Rows) == 0 {
		return nil
	}
	fmt.Println(r.table())
	if jsonPath == "" {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(jsonPath, append(text, '\n'), 0o644)
}

func (r *report) table() string {
	t := table.NewWriter()
	header := table.Row{"case", "metric"}
	for _, contender := range everyone {
		header = append(header, contender.name)
	}
	t.AppendHeader(append(header, "target", "verdict"))
	for i, row := range r.Rows {
		cells := table.Row{"", row.Metric}
		if i == 0 || row.Case != r.Rows[i-1].Case {
			t.AppendSeparator()
			cells[0] = row.Case
		}
		for _, contender := range everyone {
			cells = append(cells, row.Contenders[contender.name].String())
		}
		t.AppendRow(append(cells, row.Target, row.Verdict))
	}
	t.SetStyle(table.StyleLight)
	t.SetCaption("Median (least–most) of %d × %g s on %s.", r.Runs, r.DurationSeconds, r.Machine)
	return t.Render()
}

func (s sample) String() string {
	switch len(s.Runs) {
	case 0:
		return ""
	case 1:
		return number(s.Median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(s.Median), number(slices.Min(s.Runs)), number(slices.Max(s.Runs)))
}

// number gives about three significant digits, and never an exponent.
func number(value float64) string {
	decimals := 0
	for limit := 100.0; value != 0 && value < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
