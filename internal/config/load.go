package config

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source says where a configuration comes from.
type Source struct {
	Path string // of the file; empty for none
	// Flags holds the values given for top-level keys, by Key.Flag. They win
	// over the file.
	Flags map[string][]string
}

// Load reads and checks a configuration. Every error is an *Error.
func (s Source) Load() (*Config, error) {
	root := newTable(position{}, "")
	if s.Path != "" {
		text, err := readFile(s.Path)
		if err != nil {
			return nil, err
		}
		if root, err = parseTOML(s.Path, text); err != nil {
			return nil, err
		}
	}
	s.applyFlags(root)
	return interpret(root)
}

// LoadForDaemon is Load, and also requires a way to bring traffic in.
func (s Source) LoadForDaemon() (*Config, error) {
	cfg, err := s.Load()
	if err == nil && cfg.Interface == "" && len(cfg.Routes) == 0 {
		return nil, position{source: s.Path}.errorf(`nothing says which traffic to shape; give --interface eth0 (or --route 203.0.113.0/24), or interface = "eth0" at the top of the file`)
	}
	return cfg, err
}

func (s Source) applyFlags(root *value) {
	// A flag for either way in replaces whichever the file has.
	if len(s.Flags["interface"])+len(s.Flags["route"]) > 0 {
		root.remove("interface")
		root.remove("routes")
	}
	for _, key := range topSection.keys() {
		flag := &value{position: position{source: "--" + key.Flag}, key: key.Name, shape: listShape}
		for _, text := range s.Flags[key.Flag] {
			flag.items = append(flag.items, &value{position: flag.position, key: key.Flag, text: text})
		}
		if len(flag.items) > 0 {
			root.set(flag)
		}
	}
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

// readFile returns the file as UTF-8.
func readFile(path string) ([]byte, error) {
	at := position{source: path}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(at, err)
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(at, err)
	}
	if len(text) > maxFileBytes {
		return nil, at.errorf("the file is larger than the limit of %sB; see that it is the right one, or shorten it", withPrefix(maxFileBytes))
	}
	return text, nil
}

func unreadable(at position, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return at.errorf("%v; give --config a TOML file that you may read", err)
}
