package control

import (
	"errors"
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

func TestNoTextOfAStatusOrAFlowSteersTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\nb\t\u009b\u202e%s"
	status := Status{
		State: Waiting, Reason: name, Upload: Link{Classes: []Class{{Name: name}}}, Reloads: Reloads{LastError: name},
		Reflectors: Reflectors{{Error: name}}, Cluster: &Cluster{Name: name, Shares: []Share{{Class: name}}}, Warnings: []Warning{{Message: name}},
	}
	flows := Flows{{Class: name, Reason: name, Program: &Program{App: name}}}
	var text strings.Builder
	if err := errors.Join(status.WriteTable(&text), status.WriteJSON(&text), flows.WriteTable(&text), flows.WriteJSON(&text)); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); strings.ContainsAny(got, "\x1b\t\u009b\u202e") || strings.Count(got, `[2J\nb\t\u009b\u202e%s`) != 2*(7+3) {
		t.Errorf("got %q", got)
	}
}
