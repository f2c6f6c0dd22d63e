// Package call recognises voice and video calls from the payloads of a UDP
// flow, with no help from ports or marks. It keeps no payload.
package call

import "time"

// Kind is what a packet is to a call.
type Kind uint8

// The kinds of packet.
const (
	None Kind = iota
	Audio
	Video
	Signalling // STUN, RTCP, SIP and the like
)

// MaxStreams is how many streams of one flow are told apart.
const MaxStreams = 7

// Verdict is what a [Detector] makes of one packet.
type Verdict struct {
	Kind Kind
	// Stream numbers the flow's audio and video streams from 1 to [MaxStreams].
	// It is zero for other kinds.
	Stream uint8
	// Frame is the same for all packets of a video frame, and differs from that
	// of the frames before. It is zero where no frame edge is visible.
	Frame uint8
}

// Report describes a flow that is or was a call.
type Report struct {
	// Format names what was recognised, such as "RTP"; it is empty if nothing was.
	Format       string
	Audio, Video bool
	// PacketsPerSecond is the rate of media packets while they flowed.
	PacketsPerSecond float64
	// Measured says that the format has sequence numbers, and so Loss and Jitter hold.
	Measured bool
	// Loss is the share of media packets that never arrived, from 0 to 1.
	Loss float64
	// Jitter is the variation in their transit time (RFC 3550 section 6.4.1).
	Jitter time.Duration
}
