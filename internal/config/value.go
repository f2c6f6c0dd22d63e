package config

import (
	"slices"
	"strings"
	"unicode/utf8"
)

type shape uint8

const (
	scalarShape shape = iota
	listShape
	tableShape
)

// value is a piece of the file or a flag. Every scalar is kept as text, so
// that 5060 and "5060" are the same.
type value struct {
	position
	key    string // of the value, or of the list that holds it
	within string // what messages put before the key, such as "police."
	shape  shape
	text   string
	items  []*value          // of a list, or of a table in the order written
	byKey  map[string]*value // of a table
	sealed bool              // written after "=", so TOML forbids adding to it
}

func newTable(at position, key string) *value {
	return &value{position: at, key: key, shape: tableShape, byKey: map[string]*value{}}
}

// set puts child into a table that lacks its key.
func (v *value) set(child *value) {
	v.byKey[child.key] = child
	v.items = append(v.items, child)
}

// remove takes a key out of a table.
func (v *value) remove(key string) {
	delete(v.byKey, key)
	v.items = slices.DeleteFunc(v.items, func(item *value) bool { return item.key == key })
}

// tidyText is a scalar without stray spaces and marks.
func (v *value) tidyText() string { return strings.Join(strings.Fields(plainSpacing(v.text)), " ") }

// texts returns every scalar in v.
func (v *value) texts() (texts []string) {
	if v.shape == scalarShape {
		return []string{v.tidyText()}
	}
	for _, item := range v.items {
		texts = append(texts, item.texts()...)
	}
	return texts
}

// name is the key as messages show it.
func (v *value) name() string { return v.within + v.key }

// qualified makes messages about a table's items name the table too.
func (v *value) qualified() *value {
	for _, item := range v.items {
		item.within = v.name() + "."
	}
	return v
}

// list returns the items of a list. Any other value is a list of one.
func (v *value) list() ([]*value, error) {
	switch {
	case v.shape != listShape:
		return []*value{v}, nil
	case len(v.items) == 0:
		return nil, v.errorf("%s is an empty list, which could mean everything or nothing; give a value, or remove the key", v.key)
	case len(v.items) > maxListLength:
		return nil, v.errorf("%s has %d entries, and the limit is %d; merge or remove some", v.key, len(v.items), maxListLength)
	}
	return v.items, nil
}

// readOne stores the one scalar in v. Errors of parse continue a sentence that
// starts with the key and the text.
func readOne[T any](into *T, v *value, parse func(string) (T, error)) error {
	if v.shape == listShape && len(v.items) == 1 {
		v = v.items[0]
	}
	if v.shape != scalarShape {
		return v.errorf("%s takes a single value here, not a table or several; give just one", v.name())
	}
	text := v.tidyText()
	if strings.Contains(text, "://") && mayHoldPassword(text) {
		return v.errorf("%s takes no URL; that of Redis belongs in url, under the [cluster] header", v.name())
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		return v.errorf("%s %s has bytes that are not UTF-8; %s", v.name(), quote(text), saveAsUTF8)
	}
	parsed, err := parse(text)
	if err != nil { // so it is no name, which is taken as it is typed
		parsed, err = parse(inASCII(text))
	}
	if err != nil {
		return v.errorf("%s %s %v", v.name(), quote(text), err)
	}
	*into = parsed
	return nil
}

func readFlag[T any](flag, text string, parse func(string) (T, error)) (parsed T, err error) {
	err = readOne(&parsed, &value{position: position{source: "--" + flag}, key: flag, text: text}, parse)
	return parsed, err
}

// readEach appends every scalar in v.
func readEach[T any](into *[]T, v *value, parse func(string) (T, error)) error {
	items, err := v.list()
	if err != nil {
		return err
	}
	for _, item := range items {
		var parsed T
		if err := readOne(&parsed, item, parse); err != nil {
			return err
		}
		*into = append(*into, parsed)
	}
	return nil
}

// readGroups is readEach for words that may stand for several values.
func readGroups[T any](into *[]T, v *value, parse func(string) ([]T, error)) error {
	var groups [][]T
	err := readEach(&groups, v, parse)
	*into = slices.Concat(groups...)
	return err
}

// located is a setting that can still be blamed once all keys are read.
type located[T any] struct {
	position
	value T
	given bool
}

func (l *located[T]) read(v *value, parse func(string) (T, error)) error {
	return readOne(l.at(v), v, parse)
}

// at notes that the setting is given as v, and returns where to store it.
func (l *located[T]) at(v *value) *T {
	l.position, l.given = v.position, true
	return &l.value
}
