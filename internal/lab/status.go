package lab

// Status is `weir status --json` as a user's script reads it. It shares no type with the
// daemon, so that renaming a field there breaks a test.
type Status struct {
	Upload   Direction `json:"upload"`
	Download Direction `json:"download"`
	Process  struct {
		HeapAllocations uint64 `json:"heap_allocations"`
		Goroutines      int    `json:"goroutines"`
	} `json:"process"`
}

// Direction is the status of upload or of download.
type Direction struct {
	RateBPS     int64   `json:"rate_bps"`
	DeviceDrops int64   `json:"device_drops"`
	WriteErrors int64   `json:"write_errors"`
	Classes     []Class `json:"classes"`
}

// Class is the status of one class in one direction.
type Class struct {
	Name            string           `json:"name"`
	ReceivedPackets int64            `json:"received_packets"`
	ReceivedBytes   int64            `json:"received_bytes"`
	SentPackets     int64            `json:"sent_packets"`
	SentBytes       int64            `json:"sent_bytes"`
	DroppedPackets  int64            `json:"dropped_packets"`
	DroppedBytes    int64            `json:"dropped_bytes"`
	QueuedPackets   int64            `json:"queued_packets"`
	QueuedBytes     int64            `json:"queued_bytes"`
	Drops           map[string]int64 `json:"drops"`
	DelayMicros     struct {
		P50 float64 `json:"p50"`
		P99 float64 `json:"p99"`
		Max float64 `json:"max"`
	} `json:"delay_us"`
}

// Class returns the class of that name, or one without a name if there is none.
func (d Direction) Class(name string) Class {
	for _, class := range d.Classes {
		if class.Name == name {
			return class
		}
	}
	return Class{}
}
