package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Key describes a key of the file, for help texts and manuals.
type Key struct {
	Name  string
	Flag  string // the flag that sets it, without dashes; empty for none
	Value string // a placeholder, such as RATE
	Help  string
}

// Section describes the keys of one level of the file.
type Section struct {
	Place string // where its keys are written
	Keys  []Key
}

// field is a key and the way to read it into a T.
type field[T any] struct {
	Key
	read func(into *T, v *value) error
}

// section is a level of the file that is read into a T.
type section[T any] struct {
	example string
	fields  []field[T]
}

func (s section[T]) keys() []Key {
	keys := make([]Key, len(s.fields))
	for i, f := range s.fields {
		keys[i] = f.Key
	}
	return keys
}

func (s section[T]) read(into *T, table *value) error {
	if table.shape != tableShape {
		return table.errorf("%s takes tables; write %s", table.key, s.example)
	}
	for _, v := range table.items {
		i := slices.IndexFunc(s.fields, func(f field[T]) bool { return f.Name == v.key })
		if i < 0 {
			return &unknownKeyError{v, s.keys()}
		}
		if err := s.fields[i].read(into, v); err != nil {
			return err
		}
	}
	return nil
}

// unknownKeyError is explained once it has left the sections, since the
// explanation draws on all of them.
type unknownKeyError struct {
	value *value
	known []Key
}

func (e *unknownKeyError) Error() string { return "unknown key " + quote(e.value.key) }

func (e *unknownKeyError) explain(sections []Section) error {
	typed := strings.ToLower(fmt.Sprintf("%.*s", maxNameLength, e.value.key))
	nearest := slices.MinFunc(e.known, func(a, b Key) int {
		return cmp.Compare(levenshtein.ComputeDistance(typed, a.Name), levenshtein.ComputeDistance(typed, b.Name))
	})
	for _, s := range sections {
		if slices.ContainsFunc(s.Keys, func(k Key) bool { return k.Name == e.value.key }) {
			return e.value.errorf("%v in this place (the nearest is %q); move it %s", e, nearest.Name, s.Place)
		}
	}
	names := make([]string, len(e.known))
	for i, k := range e.known {
		names[i] = k.Name
	}
	return e.value.errorf("%v; did you mean %q? The keys here are %s", e, nearest.Name, strings.Join(names, ", "))
}
