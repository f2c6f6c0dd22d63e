package control

import (
	"strings"
	"testing"
)

func TestTableMentionsReloadsAndWarningsOnlyWhenThereAreAny(t *testing.T) {
	for want, status := range map[string]Status{
		"state: shaping\n": {State: Shaping, Reloads: Reloads{Applied: 3, Refused: 1}},
		"state: shaping\n" +
			"reload: will be undone in 42s, unless you run `weir confirm`\n" +
			"reload: the latest was refused, and changed nothing: weir.toml:3: unknown key\n" +
			"\nwarning: one\nwarning: two\n": {
			State:    Shaping,
			Reloads:  Reloads{RevertInUS: 41_900_000, LastError: "weir.toml:3: unknown key"},
			Warnings: []Warning{{Message: "one"}, {Message: "two"}},
		},
	} {
		var got strings.Builder
		if err := status.WriteTable(&got); err != nil || got.String() != want {
			t.Errorf("got %q, %v; want %q", &got, err, want)
		}
	}
}
