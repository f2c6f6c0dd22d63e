package sched

import (
	"time"

	"github.com/weir-shaper/weir/shaper"
)

// MaxClasses is the most classes that one link can have.
const MaxClasses = 256

// Config describes one direction of a link.
type Config struct {
	Rate     shaper.Rate // in bits a second on the wire, over all classes
	Overhead shaper.Overhead
	// Download says that packets have crossed the link before they get here, so
	// what a fair queue drops is charged too.
	Download bool
	Classes  []Class
}

// Class describes one class of a link. With only a rate and a bucket it is a
// pure leaky bucket.
type Class struct {
	Name string
	// Rate is reserved for the class. With a Ceil it may borrow up to that; the
	// zero Ceil is none.
	Rate, Ceil shaper.Rate
	// RateOnWire and CeilOnWire are for shares of the link: such a rate counts
	// the link's overhead too.
	RateOnWire, CeilOnWire bool
	// CountPayload makes the other rates count only the payload of UDP packets.
	CountPayload bool
	// Burst is how much credit the class may save, in the unit of Rate.
	Burst shaper.Size
	// Limit, in bits a second of whole IP packets, holds over Rate, Ceil and
	// Burst. The zero Limit is none. A [Lease] replaces it for a time.
	Limit shaper.Rate

	// Bucket is how much may wait, over all hosts and flows.
	Bucket   shaper.Size
	Overflow shaper.Overflow
	// Prefill is how long the first packet waits in an idle bucket.
	Prefill time.Duration
	// Priority orders classes that are due together: the lowest goes first,
	// and of equals the one listed first. The lowest also borrows first.
	Priority int

	// Fair shares the class between hosts and their flows, and controls delay.
	Fair bool
	// Calls serves the class's established flows before its newest, and lets
	// them ahead of fair queues of a worse priority. It excludes Fair and PerHost.
	Calls   bool
	PerHost *shaper.PerHost
	Police  *Police
	SetDSCP *uint8
}
