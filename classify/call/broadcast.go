package call

import (
	"bytes"
	"time"
)

// ISO/IEC 13818-1 section 2.4.3.
const (
	tsPacketLength = 188
	tsSyncByte     = 0x47
)

const (
	// tsRunNeeded is longer than RTP's, which is thus found around MPEG-TS.
	tsRunNeeded = 5
	// tsMaxMisses is how many datagrams in a row may be too short to show their sync bytes.
	tsMaxMisses = 2
)

// transportStream counts the datagrams of plain MPEG-TS.
type transportStream struct{ run, misses uint8 }

func (t *transportStream) observe(g *datagram) bool {
	switch {
	case g.isTransportStream(0) || g.cutsTransportStream():
		t.run, t.misses = min(t.run+1, tsRunNeeded), 0
	case t.misses < tsMaxMisses:
		t.misses++
	default:
		t.run = 0
	}
	return t.run == tsRunNeeded
}

// cutsTransportStream finds MPEG-TS that is cut into datagrams anywhere, as ffmpeg does by default.
func (g *datagram) cutsTransportStream() bool {
	const syncsNeeded = 5
	if len(g.data) < syncsNeeded*tsPacketLength {
		return false
	}
	for start := 0; ; start++ {
		next := bytes.IndexByte(g.data[start:tsPacketLength], tsSyncByte)
		if next < 0 {
			return false
		}
		start += next
		if g.data[start+1] != tsSyncByte && g.syncsFrom(start) {
			return true
		}
	}
}

// isTransportStream reports whether whole MPEG-TS packets fill the datagram from offset.
func (g *datagram) isTransportStream(offset int) bool {
	return offset < len(g.data) && g.syncsFrom(offset) && (g.length-offset)%tsPacketLength == 0
}

func (g *datagram) syncsFrom(offset int) bool {
	for ; offset < len(g.data); offset += tsPacketLength {
		if g.data[offset] != tsSyncByte {
			return false
		}
	}
	return true
}

// An SRT header is four words: sequence number, flags and message number,
// microseconds, and the receiver's socket.
const (
	srtHeaderLength = 16
	srtControlBit   = 1 << 31
	srtWholeMessage = 3 // in the top two flags; live streams send nothing else
	srtResentBit    = 1 << 26
	srtRunNeeded    = 4
)

// srt follows a live SRT stream, encrypted or not.
type srt struct {
	socket, sequence uint32
	timestamp        instant
	seen             instant
	message          uint16
	run              uint8
}

func (s *srt) observe(g *datagram, t *tally) Verdict {
	if len(g.data) < srtHeaderLength {
		return Verdict{}
	}
	sequence, flags, timestamp, socket := g.uint32(0), g.uint32(4), instant(g.uint32(8)), g.uint32(12)
	known := s.run == srtRunNeeded && socket == s.socket
	if known && sequence&srtControlBit != 0 {
		return signalling
	}
	if sequence&srtControlBit != 0 || flags>>30 != srtWholeMessage || socket == 0 {
		return Verdict{}
	}
	step := int(int32((sequence-s.sequence)<<1) >> 1)
	switch {
	case known && step <= 0 && step > -maxDropout:
		if flags&srtResentBit == 0 {
			t.addSequence(step)
		}
		return soleVideo
	case known && step > 0 && step < maxDropout:
		t.addSequence(step)
		if late := g.at.since(s.seen) - timestamp.since(s.timestamp); late.Abs() < pause {
			t.jitter.add(float32(late.Seconds()))
		}
	case socket == s.socket && step > 0 && step <= maxCandidateStep && int(uint16(flags)-s.message) == step &&
		timestamp.within(time.Second, s.timestamp):
		s.run++
	default:
		s.run = 1
	}
	s.socket, s.sequence, s.message, s.timestamp, s.seen = socket, sequence, uint16(flags), timestamp, g.at
	if s.run < srtRunNeeded {
		return Verdict{}
	}
	return soleVideo
}
