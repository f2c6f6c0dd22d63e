package call

import "time"

const (
	// maxDropout is the longest step in sequence numbers that is loss or
	// lateness, not a new start (RFC 3550 appendix A.1).
	maxDropout = 3000
	// maxLean bounds the evidence kept for a kind; half of it turns a stream.
	maxLean = 12
	// maxVoiceSize is what compressed speech stays under.
	maxVoiceSize = 400
	// minFragmentSize is the least that a packet holds if its frame goes on in
	// the next. Key presses (RFC 4733) share timestamps too, but are tiny.
	minFragmentSize = 200
	// minFrameTicks is just under one frame of 60 a second on the video clock.
	minFrameTicks = 1400
	videoClock    = 90000
	// shortestOpusTicks is 2.5 ms, of which all Opus frames are multiples.
	shortestOpusTicks = 120
	// longOpusTicks is 60 ms of Opus, but also 32 ms of video.
	longOpusTicks = 2880
)

// clockRates are the RTP clocks in use, in Hz. The first stands for one not yet known.
var clockRates = [...]float32{0, 1000, 8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, videoClock, 96000}

// stream is an RTP stream, or a candidate for one while its kind is None.
type stream struct {
	source, timestamp uint32
	seen              instant
	// The clock rate is measured from the anchor.
	anchorTimestamp uint32
	anchor          instant
	sequence        uint16
	size            uint16 // of the last packet
	offset          uint8
	payloadType     uint8
	clock           uint8 // index into clockRates
	frame           uint8
	// run counts a candidate's packets in sequence, and a stream's out of it.
	run    uint8
	lean   int8 // towards video if positive
	kind   Kind
	marker bool // of the last packet
}

func newCandidate(h *rtpHeader, at instant) stream {
	s := stream{source: h.source, anchorTimestamp: h.timestamp, anchor: at, run: 2, frame: 1}
	s.remember(h, at)
	return s
}

func (s *stream) remember(h *rtpHeader, at instant) {
	s.timestamp, s.sequence, s.seen, s.offset = h.timestamp, h.sequence, at, h.offset
	s.payloadType, s.marker, s.size = h.payloadType, h.marker, h.size
}

func (s *stream) step(h *rtpHeader) int    { return int(int16(h.sequence - s.sequence)) }
func (s *stream) ticks(h *rtpHeader) int64 { return int64(int32(h.timestamp - s.timestamp)) }

// advance takes in a packet that is later in sequence than all before it. It
// returns how many seconds longer it travelled than the last, if that is known.
func (s *stream) advance(h *rtpHeader, at instant) (late float32, timed bool) {
	if s.step(h) == 1 {
		s.lean = max(-maxLean, min(s.lean+s.vote(h), maxLean))
	}
	ticks := s.ticks(h)
	if s.clock != 0 {
		// More than a pause is a new time base, not jitter.
		late = float32(at.since(s.seen).Seconds()) - float32(ticks)/clockRates[s.clock]
		if timed = max(late, -late) < 1; !timed {
			s.anchor, s.anchorTimestamp = at, h.timestamp
		}
	}
	s.remember(h, at)
	if ticks != 0 {
		s.frame = s.frame%255 + 1
		s.measureClock()
	}
	return late, timed
}

// measuredRate is the ticks a second since the anchor.
func (s *stream) measuredRate() float32 {
	return float32(int32(s.timestamp-s.anchorTimestamp)) / float32(max(s.seen.since(s.anchor), time.Microsecond).Seconds())
}

// measureClock takes a first look at the clock early, and then one every few seconds.
func (s *stream) measureClock() {
	const firstLook, laterLooks = 300 * time.Millisecond, 3 * time.Second
	span := s.seen.since(s.anchor).Abs()
	if span < firstLook || span < laterLooks && s.settled() {
		return
	}
	rate, least := s.measuredRate(), float32(1.5)
	for i := 1; i < len(clockRates) && rate > 0; i++ {
		if ratio := max(rate/clockRates[i], clockRates[i]/rate); ratio < least {
			s.clock, least = uint8(i), ratio
		}
	}
	if span >= laterLooks {
		s.anchor, s.anchorTimestamp = s.seen, s.timestamp
	}
}

// settled reports whether the stream keeps to its clock within a tenth of a second.
func (s *stream) settled() bool {
	if s.clock == 0 {
		return false
	}
	drift := (s.measuredRate()/clockRates[s.clock] - 1) * float32(s.seen.since(s.anchor).Seconds())
	return max(drift, -drift) < 0.1
}

// vote weighs a packet against the one just before it: positive for video, negative for audio.
func (s *stream) vote(h *rtpHeader) int8 {
	ticks := s.ticks(h)
	switch {
	case h.transportStream, ticks == 0 && s.size >= minFragmentSize:
		return 3
	case ticks == 0:
		return 0
	case h.payloadType == mpegAudioType: // the one audio format on the video clock
		return -1
	case ticks < 0: // frames sent out of their order
		return 1
	case isPCM(int64(s.size), ticks),
		ticks < minFrameTicks && (h.size <= maxVoiceSize || ticks%shortestOpusTicks == 0 || isAudioFrame(ticks)):
		return -1
	}
	return s.voteOnLongStep(h, ticks)
}

// voteOnLongStep weighs a step in time that could be a video frame's. Video marks the end of each.
func (s *stream) voteOnLongStep(h *rtpHeader, ticks int64) int8 {
	switch {
	case !s.marker && s.size < minFragmentSize && h.marker: // speech after silence
		return 0
	case !s.marker && s.size < minFragmentSize && h.size < minFragmentSize:
		return -1
	case !isAudioFrame(ticks):
		return 1
	case !s.marker || ticks%(videoClock/1000) != 0:
		return -1
	case s.clock == 0: // only the clock can tell
		return 0
	case clockRates[s.clock] >= videoClock:
		return 1
	}
	return -1
}

// isAudioFrame reports whether ticks are whole frames of a speech codec, of AAC, or of 10 ms at 44.1 kHz.
func isAudioFrame(ticks int64) bool { return ticks%160 == 0 || ticks%1024 == 0 || ticks%441 == 0 }

// isPCM reports whether size is a few whole bytes for each tick, and perhaps an SRTP tag.
func isPCM(size, ticks int64) bool {
	const maxBytesPerTick, maxTag = 24, 16
	return size >= ticks && size <= maxBytesPerTick*ticks+maxTag && size%ticks <= min(maxTag, ticks/8)
}

func (h *rtpHeader) kindBySize() Kind {
	if h.size > maxVoiceSize {
		return Video
	}
	return Audio
}

// decide sets the kind. Once set, only lasting evidence turns it.
func (s *stream) decide(h *rtpHeader) {
	switch ticks := s.timestamp - s.anchorTimestamp; {
	case s.kind == None && s.lean == 0 && ticks != 0 && ticks%longOpusTicks == 0: // video is seldom so exact
		s.kind = Audio
	case s.kind == None && s.lean == 0:
		s.kind = h.kindBySize()
	case s.kind == None && s.lean > 0, s.lean >= maxLean/2:
		s.kind = Video
	case s.kind == None, s.lean <= -maxLean/2:
		s.kind = Audio
	}
}

// verdict is that on a packet of the stream with the given index.
func (s *stream) verdict(index int, h *rtpHeader) Verdict {
	verdict := Verdict{Kind: s.kind, Stream: uint8(index + 1)}
	if s.kind == Video && h.timestamp == s.timestamp && !h.transportStream {
		verdict.Frame = s.frame
	}
	return verdict
}
