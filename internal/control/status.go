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
	State      State      `json:"state"`
	Reason     string     `json:"reason,omitempty"`
	Upload     Link       `json:"upload"`
	Download   Link       `json:"download"`
	Process    Process    `json:"process"`
	Reloads    Reloads    `json:"reloads,omitzero"`
	Reflectors Reflectors `json:"reflectors,omitempty"`
	Cluster    *Cluster   `json:"cluster,omitempty"`
	// Warnings says where weir, or its configuration, is the problem.
	Warnings []Warning `json:"warnings,omitempty"`
}

// Reloads tells how changes of the configuration went.
type Reloads struct {
	Applied int64 `json:"applied"`
	Refused int64 `json:"refused"`
	// LastError is why the latest reload was refused, if it was.
	LastError string `json:"last_error,omitempty"`
	// RevertInUS is how long remains to confirm a reload; zero if none waits for that.
	RevertInUS int64 `json:"revert_in_us,omitempty"`
}

// Warning is one finding of the daemon about itself.
type Warning struct {
	Kind      string `json:"kind"`
	Direction string `json:"direction,omitempty"`
	Class     string `json:"class,omitempty"`
	Message   string `json:"message"`
}

// Process holds figures of the daemon as a whole.
type Process struct {
	UptimeUS        int64  `json:"uptime_us"`
	HeapAllocations uint64 `json:"heap_allocations"`
	Goroutines      int    `json:"goroutines"`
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
	// BusyUS is how long the packet loop has worked, without its sleeps and spins.
	BusyUS int64 `json:"busy_us"`
	// Lateness is how long after their time the loop's timer woke it.
	Lateness Histogram `json:"timer_lateness,omitzero"`
	Tables   []Table   `json:"tables"`
}

// Table is the use of one bounded table.
type Table struct {
	Name  string `json:"name"`            // flows, watched, fragments, hosts, queues, calls or policers
	Class string `json:"class,omitempty"` // for one that belongs to a class
	Used  int64  `json:"used"`
	Limit int64  `json:"limit"`
}

// Histogram counts times. Counts[i] is for those above 2^(i-1) and up to 2^i µs;
// the first is for all shorter ones too, and the last for all longer ones.
type Histogram struct {
	Counts     [26]int64 `json:"counts"`
	SumSeconds float64   `json:"sum_seconds"`
}

// Rule is one rule that the user wrote.
type Rule struct {
	Text string `json:"text"`
	// Matched says whether it has taken a packet since the rules last changed.
	Matched bool `json:"matched"`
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
	// Calls is how many flows a calls queue has admitted, and CallsRefused how
	// many more it sees that do not fit.
	Calls        int64     `json:"calls"`
	CallsRefused int64     `json:"calls_refused"`
	Delays       Histogram `json:"delay_histogram"`

	// Rate is reserved, and Ceil is the most that the class may reach.
	Rate   Rate   `json:"rate"`
	Ceil   Rate   `json:"ceil"`
	Bucket Size   `json:"bucket"`
	Queue  string `json:"queue"` // fifo, fair or calls
	Rules  []Rule `json:"rules,omitempty"`
}

// Rate is in bits or in packets a second.
type Rate struct {
	BPS float64 `json:"bps,omitempty"`
	PPS float64 `json:"pps,omitempty"`
}

// Size is in bytes or in packets.
type Size struct {
	Bytes   int64 `json:"bytes,omitempty"`
	Packets int64 `json:"packets,omitempty"`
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
