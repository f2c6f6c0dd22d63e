package diagnose

import (
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

// kind is a sort of warning, with the hysteresis that keeps it from flickering.
type kind struct {
	name, headline string
	// sightings is how many reviews must find the symptom before it is a warning.
	sightings int
	// linger is how long the symptom must be gone before the warning ends.
	linger time.Duration
	// logAfter is how long the warning stands in the status before it is logged.
	logAfter time.Duration
}

// sightingGap is the longest pause between sightings that add up.
const sightingGap = 10 * time.Second

var (
	cpuLimit     = &kind{name: "cpu", headline: "the CPU is the limit", sightings: 2, linger: 30 * time.Second}
	fullTable    = &kind{name: "table_full", headline: "a table is full", sightings: 1, linger: 30 * time.Second}
	overflow     = &kind{name: "overflow", headline: "a class keeps overflowing", sightings: 3, linger: 30 * time.Second}
	callsRefused = &kind{name: "calls_refused", headline: "calls do not fit their class", sightings: 2, linger: 30 * time.Second}
	// A sound rule may wait long for its traffic, so the log is slow to complain.
	unmatchedRule = &kind{name: "unmatched_rule", headline: "a rule has never matched", sightings: 4, logAfter: 10 * time.Minute}
)

// Kinds lists the values that a warning's Kind can have.
func Kinds() []string {
	return []string{
		cpuLimit.name, fullTable.name, overflow.name, callsRefused.name, unmatchedRule.name,
		control.NoReflector, control.ClusterFallback, control.ClusterRatesDiffer, control.ClusterGateways,
	}
}
