package config

import (
	"errors"
	"fmt"
	"slices"
)

// Source says where a configuration comes from.
type Source struct {
	Path string // of the file; empty for none
	// Flags holds the values given for top-level keys, by Key.Flag. They win
	// over the file.
	Flags map[string][]string
}

// Load reads and checks a configuration. Every error is an *Error.
func (s Source) Load() (*Config, error) { return s.load(readFile) }

// LoadForDaemon is Load, and also requires a way to bring traffic in.
func (s Source) LoadForDaemon() (*Config, error) { return s.requireWayIn(s.load(readFile)) }

// Reload is LoadForDaemon, and also refuses a file that is empty or still being written.
func (s Source) Reload() (*Config, error) { return s.requireWayIn(s.load(rereadFile)) }

func (s Source) load(read func(path string) ([]byte, error)) (*Config, error) {
	root := newTable(position{}, "")
	if s.Path != "" {
		text, err := read(s.Path)
		if err != nil {
			return nil, err
		}
		if root, err = parseTOML(s.Path, text); err != nil {
			return nil, err
		}
	}
	overridden := s.applyFlags(root)
	cfg, err := interpret(root)
	if err == nil {
		cfg.Overridden = overridden
	}
	return cfg, err
}

func (s Source) requireWayIn(cfg *Config, err error) (*Config, error) {
	if err == nil && cfg.Interface == "" && len(cfg.Routes) == 0 {
		return nil, position{source: s.Path}.errorf(`nothing says which traffic to shape; give --interface eth0 (or --route 203.0.113.0/24), or interface = "eth0" at the top of the file`)
	}
	return cfg, err
}

// otherWayIn pairs the keys of which a flag for either replaces both.
var otherWayIn = map[string]string{"interface": "routes", "routes": "interface"}

// applyFlags returns what [Config.Overridden] holds.
func (s Source) applyFlags(root *value) (overridden []string) {
	var flags []*value
	for _, key := range topSection.keys() {
		flag := &value{position: position{source: "--" + key.Flag}, key: key.Name, shape: listShape}
		for _, text := range s.Flags[key.Flag] {
			flag.items = append(flag.items, &value{position: flag.position, key: key.Flag, text: text})
		}
		if len(flag.items) == 0 {
			continue
		}
		flags = append(flags, flag)
		for _, written := range []*value{root.byKey[key.Name], root.byKey[otherWayIn[key.Name]]} {
			if written == nil || written.key == "" {
				continue
			}
			if root.remove(written.key); !slices.Equal(written.texts(), flag.texts()) {
				overridden = append(overridden, fmt.Sprintf("%s on line %d has no effect, as %s wins over it", written.key, written.line, flag.source))
			}
		}
	}
	for _, flag := range flags {
		root.set(flag)
	}
	return overridden
}

func interpret(root *value) (*Config, error) {
	written := settings{position: root.position, builtin: true}
	err := topSection.read(&written, root)
	if unknown, ok := errors.AsType[*unknownKeyError](err); ok {
		err = unknown.explain(Sections())
	}
	if err != nil {
		return nil, err
	}
	cluster, err := written.resolveCluster()
	if err != nil {
		return nil, err
	}
	cfg, err := written.resolve()
	if err == nil {
		cfg.Cluster = cluster
	}
	return cfg, err
}
