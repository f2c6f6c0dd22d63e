package call

import (
	"encoding/binary"
	"time"
)

// Detector watches one direction of a UDP flow for a single plain RTP stream.
// The zero value is ready.
type Detector struct {
	source   uint32
	sequence uint16
	run      uint8
	video    bool
}

// Observe judges a datagram of the given length, of which payload is the start or all.
func (d *Detector) Observe(_ time.Duration, payload []byte, length int) Verdict {
	if len(payload) < 12 || payload[0]>>6 != 2 {
		return Verdict{}
	}
	source, sequence := binary.BigEndian.Uint32(payload[8:]), binary.BigEndian.Uint16(payload[2:])
	if source != d.source || sequence-d.sequence-1 > 100 {
		*d = Detector{source: source}
	}
	d.sequence, d.run, d.video = sequence, min(d.run+1, 4), d.video || length > 500
	switch {
	case d.run < 4:
		return Verdict{}
	case d.video:
		return Verdict{Kind: Video, Stream: 1}
	}
	return Verdict{Kind: Audio, Stream: 1}
}

// Report describes the flow.
func (d *Detector) Report() Report {
	if d.run < 4 {
		return Report{}
	}
	return Report{Format: "RTP", Audio: !d.video, Video: d.video}
}
