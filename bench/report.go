package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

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

	order []string // of the contenders in a table
}

// sample is one contender's figure over all runs.
type sample struct {
	Median  float64   `json:"median"`
	Runs    []float64 `json:"runs"`
	Verdict string    `json:"verdict,omitempty"` // met or missed, where a target applies
	// Ratio is to the peer that the trial names, in each run.
	Ratio *sample `json:"ratio,omitempty"`
	Peer  string  `json:"peer,omitempty"`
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
		medians[contender] = median(values)
	}
	for _, c := range t.contenders {
		r.order = append(r.order, c.name)
		if len(runs[c.name]) == 0 {
			continue
		}
		s := sample{Median: medians[c.name], Runs: runs[c.name]}
		if isJudged(c.name) {
			s.compare(t.against, runs)
		}
		if m.target != nil && isJudged(c.name) {
			words, reached := m.target(s.Median, medians)
			if r.Target = words; reached {
				s.Verdict = met
			} else if words != "" {
				s.Verdict = missed
			}
		}
		r.Contenders[c.name] = s
	}
	return r
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// compare sets the ratio to the lowest of the peers, if all have a figure above zero in every run.
func (s *sample) compare(peers []contender, runs map[string][]float64) {
	var names []string
	for _, peer := range peers {
		names = append(names, peer.name)
	}
	s.Peer = strings.Join(names, " or ")
	ratios := make([]float64, len(s.Runs))
	for _, peer := range peers {
		theirs := runs[peer.name]
		if len(theirs) != len(ratios) || slices.Min(theirs) <= 0 {
			return
		}
		for run := range ratios {
			ratios[run] = max(ratios[run], s.Runs[run]/theirs[run])
		}
	}
	if len(names) > 0 {
		s.Ratio = &sample{Median: median(ratios), Runs: ratios}
	}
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
