// Package config turns the configuration file and the flags into a checked
// description of what to shape.
//
// The file is read into a tree of values that know their line (value.go,
// toml.go). A table of keys for each level (keys.go) reads the tree into
// settings, and resolve.go works out shares and defaults.
package config

import (
	"net/netip"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/sched"
)

// Config is a valid configuration with every share and default worked out.
type Config struct {
	Routes  []netip.Prefix // destinations to shape: masked, without repeats
	Economy bool           // never spin
	Upload  *Link
}

// Link is one shaped direction.
type Link struct {
	Schedule sched.Config
	// Rules[i] selects Schedule.Classes[i]. The last class has no rules, and
	// takes all other traffic.
	Rules [][]classify.Rule
}
