package shaper

import "github.com/weir-shaper/weir/packet"

// Overflow says which packet a full bucket gives up.
type Overflow uint8

// The overflow policies.
const (
	DropNewest Overflow = iota // the packet that does not fit
	DropOldest                 // the packets that have waited longest
	DropFrame                  // whole video frames, key frames last; else as DropNewest
)

// Cause is why a packet was dropped.
type Cause uint8

// The causes.
const (
	Overflowed Cause = iota // the bucket was full
	Delayed                 // to tell its sender that the flow's queue stands
	Flooded                 // its sender does not slow down
	Policed                 // a policer refused it
	Causes                  // how many there are
)

// Drop takes ownership of a packet that a queue has given up.
type Drop func(p *packet.Packet, cause Cause)

// KeepSegments returns the first n segments of p, or nil for none, and drops the rest.
func KeepSegments(pool *packet.Pool, p *packet.Packet, n int, drop Drop, cause Cause) (kept *packet.Packet) {
	if n >= p.Segments() {
		return p
	}
	if n > 0 {
		kept = pool.Cut(p, n)
	}
	drop(p, cause)
	return kept
}
