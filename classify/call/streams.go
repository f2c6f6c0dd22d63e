package call

import "time"

const (
	// streamLife is how long a silent stream is remembered.
	streamLife = 30 * time.Second
	// streamHold is how long a silent stream keeps its place from a new one.
	streamHold = 2 * time.Second
	// maxStrays is how many packets in a row, out of sequence, end a stream.
	maxStrays = 64
)

// rtpStreams follows the RTP streams of a flow.
type rtpStreams struct {
	streams    [MaxStreams]stream
	candidates [3]stream
	sieve      sieve
	last       instant // of any stream's packet
	count      uint8
}

func (r *rtpStreams) flowing(at instant) bool { return r.count > 0 && at.within(streamHold, r.last) }

func (r *rtpStreams) expire(at instant) {
	for i := range r.streams {
		if s := &r.streams[i]; s.kind != None && !at.within(streamLife, s.seen) {
			r.forget(s)
		}
	}
}

func (r *rtpStreams) forget(s *stream) {
	*s = stream{}
	r.count--
}

// known returns the index of the stream whose source is in its usual place in the datagram, or -1.
func (r *rtpStreams) known(g *datagram) int {
	if r.count == 0 {
		return -1
	}
	for i := range r.streams {
		s := &r.streams[i]
		offset := int(s.offset)
		// Feedback and reports name a source in the same place as RTP does.
		if s.kind != None && g.mayBeRTP(offset) && g.uint32(offset+rtpSourceOffset) == s.source &&
			(g.data[offset+1]&^rtpMarkerBit == s.payloadType || !g.isRTCP(offset, true)) {
			return i
		}
	}
	return -1
}

// follow takes in a packet of a known stream.
func (r *rtpStreams) follow(index int, g *datagram, t *tally) (Verdict, format) {
	s := &r.streams[index]
	var h rtpHeader
	g.readRTP(int(s.offset), &h)
	step := s.step(&h)
	switch {
	case step > maxDropout || step < -maxDropout || step < 0 && s.run >= maxStrays/2: // a new start
		s.anchor, s.anchorTimestamp = g.at, h.timestamp
		s.remember(&h, g.at)
		s.run++
	case step > 0:
		t.addSequence(step)
		if late, timed := s.advance(&h, g.at); timed && (s.kind == Audio || !t.audio) {
			t.jitter.add(late)
		}
		s.decide(&h)
		s.run = 0
	default:
		t.addSequence(step)
		s.run++
	}
	// Behind a header, a timestamp that stands still shows a mere counter.
	still := s.clock == 0 && s.timestamp == s.anchorTimestamp && !g.at.within(pause, s.anchor)
	if s.run >= maxStrays || still && s.offset > 0 && !h.extended {
		r.forget(s)
		r.sieve.strict = true
		return Verdict{}, noFormat
	}
	r.last = g.at
	return s.verdict(index, &h), g.rtpFormat(&h)
}

func (g *datagram) rtpFormat(h *rtpHeader) format {
	switch {
	case g.relayed:
		return formatRelayedRTP
	case h.offset > 0:
		return formatWrappedRTP
	}
	return formatRTP
}

// admit makes a stream of a candidate, if there is a place for it.
func (r *rtpStreams) admit(candidate *stream, h *rtpHeader, at instant) Verdict {
	index := r.place(h.payloadType, at)
	if index < 0 {
		*candidate = stream{}
		return r.share(h)
	}
	s := &r.streams[index]
	if s.kind == None {
		r.count++
	}
	*s, *candidate = *candidate, stream{}
	s.run, r.last = 0, at
	s.decide(h)
	return s.verdict(index, h)
}

// place finds a free or silent stream's index, or -1. A new payload type takes
// the place of one that is there twice, so that each has a stream to share.
func (r *rtpStreams) place(payloadType uint8, at instant) int {
	silent, twice := -1, -1
	for i := range r.streams {
		switch s := &r.streams[i]; {
		case s.kind == None:
			return i
		case !at.within(streamHold, s.seen):
			silent = i
		case r.withType(s.payloadType) != i:
			twice = i
		}
	}
	if silent >= 0 || r.withType(payloadType) >= 0 {
		return silent
	}
	return twice
}

func (r *rtpStreams) withType(payloadType uint8) int {
	for i := range r.streams {
		if s := &r.streams[i]; s.kind != None && s.payloadType == payloadType {
			return i
		}
	}
	return -1
}

// share gives a packet for whose stream there is no place the kind and number
// of a stream with the same payload type.
func (r *rtpStreams) share(h *rtpHeader) Verdict {
	index := r.withType(h.payloadType)
	if r.count < MaxStreams || index < 0 || r.streams[index].offset != h.offset {
		return Verdict{}
	}
	return Verdict{Kind: r.streams[index].kind, Stream: uint8(index + 1)}
}
