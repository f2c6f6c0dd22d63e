package config

import (
	"slices"
	"strings"
)

// NeedRestart names what differs between two configurations and cannot change
// while a daemon runs.
func NeedRestart(running, wanted *Config) (names []string) {
	for _, setting := range []struct {
		name string
		same bool
	}{
		{"interface", running.Interface == wanted.Interface},
		{"routes", slices.Equal(running.Routes, wanted.Routes)},
		{"exempt", slices.Equal(running.Exempt, wanted.Exempt) && running.ExemptLAN == wanted.ExemptLAN},
		{"hooks", running.Clsact == wanted.Clsact},
		{"metrics", running.Metrics == wanted.Metrics},
		{"whether upload is shaped", (running.Upload == nil) == (wanted.Upload == nil)},
		{"whether download is shaped", (running.Download == nil) == (wanted.Download == nil)},
	} {
		if !setting.same {
			names = append(names, setting.name)
		}
	}
	return names
}

// RefuseLive returns the error for a file that changes what needs a restart, or
// nil if nothing is named.
func (s Source) RefuseLive(names []string) error {
	if len(names) == 0 {
		return nil
	}
	return position{source: s.Path}.errorf("%s cannot change while weir runs, so nothing was changed; undo that and reload, or restart weir", strings.Join(names, " and "))
}
