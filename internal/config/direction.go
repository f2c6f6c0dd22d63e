package config

import "slices"

// direction is one way across the link.
type direction uint8

const (
	upload direction = iota
	download
	directionCount
)

func (d direction) String() string { return [...]string{"upload", "download"}[d] }

// directionSet has a bit for each direction.
type directionSet uint8

const bothDirections directionSet = 1<<upload | 1<<download

var directionNames = names[directionSet]{{"both", bothDirections}, {"upload", 1 << upload}, {"download", 1 << download}}

func (s directionSet) has(d direction) bool { return s&(1<<d) != 0 }

// directed is a setting that is written once for both directions, or as
// { upload = ..., download = ... }.
type directed[T any] struct {
	written *value // nil if the key is absent
	each    [directionCount]located[T]
}

func (s *directed[T]) read(v *value, parse func(string) (T, error)) error {
	s.written = v
	if v.shape != tableShape {
		err := s.each[upload].read(v, parse)
		s.each[download] = s.each[upload]
		return err
	}
	var table section[directed[T]]
	for d := range directionCount {
		table.fields = append(table.fields, field[directed[T]]{Key{Name: d.String()}, func(s *directed[T], item *value) error {
			return s.each[d].read(item, parse)
		}})
	}
	return table.read(s, v.qualified())
}

func (s *directed[T]) isPlain() bool { return s.written != nil && s.written.shape != tableShape }

// in returns the setting for a direction that is shaped.
func (s *directed[T]) in(d direction) (located[T], error) {
	if s.written != nil && !s.each[d].given {
		return s.each[d], s.written.errorf("%s has no value for %s, which is shaped; write %[1]s = { upload = ..., download = ... }, or limit the class with direction = %[3]q",
			s.written.name(), d, d.opposite())
	}
	return s.each[d], nil
}

func (d direction) opposite() direction { return download - d }

// serving returns the classes that have a bucket in a direction.
func serving(classes []classSettings, d direction) []classSettings {
	return slices.DeleteFunc(slices.Clone(classes), func(c classSettings) bool { return !c.directions.has(d) })
}
