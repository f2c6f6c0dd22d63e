package main

import (
	"io"
	"slices"
	"testing"

	"github.com/weir-shaper/weir/internal/config"
)

func TestManualHasEveryCommandFlagAndKey(t *testing.T) {
	parts := []string{".TH WEIR 8"}
	parser, _ := newParser(io.Discard, io.Discard)
	for _, command := range parser.Model.Children {
		parts = append(parts, ".SS weir "+command.Name)
		for _, flag := range slices.Concat(parser.Model.Flags, command.Flags) {
			parts = append(parts, "--"+flag.Name)
		}
	}
	for _, section := range config.Sections() {
		for _, key := range section.Keys {
			parts = append(parts, `\fB`+key.Name+`\fP = \fI`+key.Value+`\fP `+key.Help)
		}
	}
	wantOutput(t, "manual", parts...)
}
