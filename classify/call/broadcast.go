package call

import "time"

// ISO/IEC 13818-1 section 2.4.3.
const (
	tsPacketLength = 188
	tsSyncByte     = 0x47
	tsRunNeeded    = 3
)

// isTransportStream reports whether whole MPEG-TS packets fill the datagram from offset.
func (g *datagram) isTransportStream(offset int) bool {
	if offset >= len(g.data) || g.data[offset] != tsSyncByte || (g.length-offset)%tsPacketLength != 0 {
		return false
	}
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
