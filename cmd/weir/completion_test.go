package main

import (
	"slices"
	"strings"
	"testing"
)

func TestCompletionOffersCommandsFlagsAndValues(t *testing.T) {
	for line, want := range map[string]string{
		"weir sta":                    "status",
		"weir reload --rev":           "--revert-after",
		"weir run --up":               "--upload",
		"weir status --inst":          "--instance",
		"weir flows --sort jit":       "jitter",
		"weir check --config main.g":  "main.go",
		"weir check -c main.g":        "main.go",
		"weir replay --json manual.g": "manual.go",
	} {
		t.Setenv("COMP_LINE", line)
		stdout, stderr, exitStatus := weir("")
		if exitStatus != exitDone || !slices.Equal(strings.Fields(stdout), []string{want}) {
			t.Errorf("%q gives %q, exit %d, %s; want %q", line, stdout, exitStatus, stderr, want)
		}
	}
}
