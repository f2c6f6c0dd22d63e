package shaper

// Overflow says which packet a full bucket gives up.
type Overflow uint8

// The overflow policies.
const (
	DropNewest Overflow = iota // the packet that does not fit
	DropOldest                 // the packets that have waited longest
)
