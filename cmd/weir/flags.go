package main

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/weir-shaper/weir/internal/config"
)

// keyword is a flag's value in which letter case and stray spaces do not matter.
type keyword string

var _ encoding.TextUnmarshaler = (*keyword)(nil)

// UnmarshalText runs before kong compares the value with the flag's choices.
func (k *keyword) UnmarshalText(text []byte) error {
	*k = keyword(strings.ToLower(strings.TrimSpace(string(text))))
	return nil
}

// configFlags is --config, and a flag for each top-level key of the file.
type configFlags struct {
	Config *string `short:"c" placeholder:"FILE" help:"The configuration, in TOML. A flag wins over the file."`
	kong.Plugins

	values map[string]*[]string
}

// newConfigFlags makes the flags from the keys, so the two cannot drift apart.
func newConfigFlags() configFlags {
	flags := configFlags{values: map[string]*[]string{}}
	for _, key := range config.Sections()[0].Keys {
		if key.Flag == "" {
			continue
		}
		tag := fmt.Sprintf(`name:%q placeholder:%q help:%q sep:"none"`, key.Flag, key.Value, key.Help)
		flag := reflect.New(reflect.StructOf([]reflect.StructField{
			{Name: "Values", Type: reflect.TypeFor[[]string](), Tag: reflect.StructTag(tag)},
		}))
		flags.Plugins = append(flags.Plugins, flag.Interface())
		flags.values[key.Flag], _ = reflect.TypeAssert[*[]string](flag.Elem().Field(0).Addr())
	}
	return flags
}

// Validate keeps an unset shell variable from passing for "no file".
func (f *configFlags) Validate() error {
	if f.Config != nil && *f.Config == "" {
		return errors.New("--config is empty; name a file, or leave the flag out")
	}
	return nil
}

func (f *configFlags) source() config.Source {
	source := config.Source{Flags: map[string][]string{}}
	if f.Config != nil {
		source.Path = *f.Config
	}
	for flag, values := range f.values {
		source.Flags[flag] = *values
	}
	return source
}
