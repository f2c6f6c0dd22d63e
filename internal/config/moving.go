package config

// Moving describes a link whose rate is found while it runs.
type Moving struct{}

type movingSettings struct{}

var movingSection = section[movingSettings]{}

func (s *settings) readLinkRate(d direction, v *value) error {
	return s.rates[d].read(v, parseLinkRate)
}

func (s *settings) readReflectors(*value) error { return nil }
