package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// report is the outcome of a benchmark, as its JSON has it.
type report struct {
	Machine         string  `json:"machine"`
	Runs            int     `json:"runs"`
	DurationSeconds float64 `json:"duration_seconds"`
	VideoSeconds    float64 `json:"video_duration_seconds"`
	Rows            []row   `json:"rows"`
}

// row is one metric of one trial.
type row struct {
	Scenario   string            `json:"scenario"`
	Case       string            `json:"case"`
	Metric     string            `json:"metric"`
	Contenders map[string]sample `json:"contenders"`
	Target     string            `json:"target,omitempty"`
}

// sample is one contender's figure over all runs.
type sample struct {
	Median  float64   `json:"median"`
	Runs    []float64 `json:"runs"`
	Verdict string    `json:"verdict,omitempty"` // met or missed, where a target applies
}

const (
	met    = "met"
	missed = "missed"
)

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
	return &report{Machine: machine, Runs: o.Runs, DurationSeconds: o.Duration.Seconds(), VideoSeconds: o.VideoDuration.Seconds()}, nil
}

func newRow(t trial, m metric, runs map[string][]float64) row {
	r := row{Scenario: t.scenario, Case: t.name, Metric: m.name, Contenders: map[string]sample{}}
	medians := map[string]float64{}
	for contender, values := range runs {
		sorted := slices.Sorted(slices.Values(values))
		medians[contender] = (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
	}
	for contender, values := range runs {
		s := sample{Median: medians[contender], Runs: values}
		if m.target != nil && isJudged(contender) {
			var reached bool
			r.Target, reached = m.target(s.Median, medians)
			s.Verdict = missed
			if reached {
				s.Verdict = met
			}
		}
		r.Contenders[contender] = s
	}
	return r
}

// publish prints the tables, and writes the files that were asked for.
func (r *report) publish(o options) error {
	if len(r.Rows) == 0 {
		return nil
	}
	fmt.Print(r.render(forTerminal))
	text, err := json.MarshalIndent(r, "", "  ")
	return errors.Join(err, writeIfNamed(o.JSON, string(text)+"\n"), writeIfNamed(o.Markdown, r.render(asMarkdown)))
}

func writeIfNamed(path, text string) error {
	if path == "" {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
