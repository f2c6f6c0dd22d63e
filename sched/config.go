package sched

import "github.com/weir-shaper/weir/shaper"

// MaxClasses is the most classes that one link can have.
const MaxClasses = 256

// Config describes one direction of a link.
type Config struct {
	Rate    shaper.Rate // in bits a second, over all classes
	Classes []Class
}

// Class describes one leaky bucket on the link.
type Class struct {
	Name     string
	Rate     shaper.Rate
	Bucket   shaper.Size
	Overflow shaper.Overflow
	// Priority orders classes that are due together: the lowest goes first,
	// and of equals the one listed first.
	Priority int
}
