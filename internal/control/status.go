// Package control carries requests from weir's commands to a running daemon,
// over a Unix socket that only its owner can open.
package control

import "encoding/json"

// State is the stage of a daemon's life.
type State string

// The states, in the order that a daemon passes them.
const (
	Starting State = "starting"
	Waiting  State = "waiting" // for the interface; Reason says more
	Shaping  State = "shaping"
	Stopping State = "stopping"
)

// Status is a snapshot of a daemon. Scripts rely on its JSON names.
type Status struct {
	State    State   `json:"state"`
	Reason   string  `json:"reason,omitempty"`
	Upload   Link    `json:"upload"`
	Download Link    `json:"download"`
	Process  Process `json:"process"`
}

// Process holds figures of the daemon as a whole.
type Process struct {
	HeapAllocations uint64 `json:"heap_allocations"`
}

// Link holds the counters of one direction. The zero value is a direction
// that is not shaped.
type Link struct {
	RateBPS int64 `json:"rate_bps"`
	// DeviceDrops counts packets that the kernel dropped at the device
	// because weir fell behind.
	DeviceDrops     int64   `json:"device_drops"`
	WriteErrors     int64   `json:"write_errors"`
	UnparsedPackets int64   `json:"unparsed_packets"`
	Flows           int64   `json:"flows"`
	Classes         []Class `json:"classes"`
}

// Shaped reports whether the daemon shapes this direction.
func (l Link) Shaped() bool { return l.RateBPS > 0 || len(l.Classes) > 0 }

// MarshalJSON writes a direction that is not shaped as an empty object.
func (l Link) MarshalJSON() ([]byte, error) {
	if !l.Shaped() {
		return []byte("{}"), nil
	}
	type fields Link // without this method
	return json.Marshal(fields(l))
}

// Class holds the counters of one class. Bytes are IP bytes, and received is
// sent + dropped + queued.
type Class struct {
	Name            string `json:"name"`
	ReceivedPackets int64  `json:"received_packets"`
	ReceivedBytes   int64  `json:"received_bytes"`
	SentPackets     int64  `json:"sent_packets"`
	SentBytes       int64  `json:"sent_bytes"`
	DroppedPackets  int64  `json:"dropped_packets"`
	DroppedBytes    int64  `json:"dropped_bytes"`
	QueuedPackets   int64  `json:"queued_packets"`
	QueuedBytes     int64  `json:"queued_bytes"`
	Drops           Drops  `json:"drops"`
	DelayUS         Delay  `json:"delay_us"`
	// MarkedPackets got an ECN mark instead of being dropped.
	MarkedPackets int64 `json:"marked_packets"`
	// Underruns counts how often a bucket with a prefill ran dry before more came.
	Underruns int64 `json:"underruns"`
	// Hosts is how many hosts a fair queue or per_host remembers.
	Hosts int64 `json:"hosts"`
	// ForfeitedUS is lateness that was not repaid, in microseconds.
	ForfeitedUS int64 `json:"forfeited_us"`
}

// Drops counts dropped packets by cause.
type Drops struct {
	Overflow int64 `json:"overflow"`
	Delay    int64 `json:"delay"` // to tell a sender that its queue stands
	Flood    int64 `json:"flood"` // of a sender that does not slow down
	Policed  int64 `json:"policed"`
}

// Delay sums up how long packets waited, in microseconds.
type Delay struct {
	P50 int64 `json:"p50"`
	P99 int64 `json:"p99"`
	Max int64 `json:"max"`
}
