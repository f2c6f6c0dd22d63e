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
	Metrics string         // the address at which to serve them; empty for none

	// Interface is the one to attach to. Either it or Routes is set, for a daemon.
	Interface string
	Exempt    []netip.Prefix // remote prefixes that pass unshaped
	ExemptLAN bool           // so do the interface's own
	Clsact    bool           // hook up with tc filters even where there is tcx

	// Reflectors are the hosts to ping for a link that moves.
	Reflectors []netip.Addr
	// Cluster is nil unless gateways share a limit.
	Cluster *Cluster

	// Overridden has a sentence for each key of the file that a flag gives another value.
	Overridden []string

	// Upload and Download are nil for a direction that is not shaped.
	Upload, Download *Link
}

// Link is one shaped direction.
type Link struct {
	Schedule sched.Config
	// Moving is nil for a link with a fixed rate.
	Moving *Moving
	// Rules[i] selects Schedule.Classes[i]. The last class has no rules, and
	// takes all other traffic.
	Rules [][]classify.Rule
	// Builtin[i] says that the user did not write Schedule.Classes[i].
	Builtin []bool
	// Note says how the classes differ from what the file suggests, if they do.
	Note string
}
