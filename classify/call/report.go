package call

import "time"

type format uint8

const (
	noFormat format = iota
	formatRTP
	formatRelayedRTP
	formatWrappedRTP
	formatIAX
	formatTS
	formatSRT
	formatOpaque
)

var formatNames = [...]string{
	formatRTP:        "RTP",
	formatRelayedRTP: "RTP behind TURN",
	formatWrappedRTP: "RTP behind a header",
	formatIAX:        "IAX2",
	formatTS:         "MPEG-TS",
	formatSRT:        "SRT",
	formatOpaque:     "opaque media",
}

// tally sums up a flow's media.
type tally struct {
	flowed             time.Duration // the sum of the gaps
	gaps               uint32        // between packets, pauses aside
	expected, received uint32
	last               instant
	jitter             jitter // of the audio, if there is any
	format             format
	audio, video       bool
}

func (t *tally) addMedia(at instant, kind Kind, format format) {
	if t.format != noFormat && at.within(pause, t.last) {
		t.flowed += max(0, at.since(t.last))
		t.gaps++
	}
	if t.gaps == 1<<31 {
		t.gaps, t.flowed = t.gaps/2, t.flowed/2
	}
	if t.format == formatOpaque && format != formatOpaque {
		t.audio, t.video = false, false // those were guesses
	}
	t.last, t.format = at, format
	t.audio, t.video = t.audio || kind == Audio, t.video || kind == Video
}

// addSequence counts a packet whose number is step past the highest before it.
// A late packet makes up for one that was taken for lost.
func (t *tally) addSequence(step int) {
	t.expected += uint32(max(step, 0))
	if step != 0 && t.received < t.expected {
		t.received++
	}
	if t.expected >= 1<<31 {
		t.expected, t.received = t.expected/2, t.received/2
	}
}

// jitter is the running estimate of RFC 3550 section 6.4.1, in seconds.
type jitter float32

// add takes in how much longer a packet travelled than the one before.
func (j *jitter) add(seconds float32) {
	*j += (jitter(max(seconds, -seconds)) - *j) / 16
}

// Report describes the flow.
func (d *Detector) Report() Report {
	t := &d.tally
	if t.format == noFormat {
		return Report{}
	}
	report := Report{Format: formatNames[t.format], Audio: t.audio, Video: t.video}
	if t.flowed > 0 {
		report.PacketsPerSecond = float64(t.gaps) / t.flowed.Seconds()
	}
	if t.expected > 0 {
		report.Measured = true
		report.Loss = float64(t.expected-t.received) / float64(t.expected)
		report.Jitter = time.Duration(float64(t.jitter) * float64(time.Second))
	}
	return report
}
