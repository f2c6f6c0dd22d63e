package call

const (
	// maxOffset is the longest header in front of RTP.
	maxOffset = 56
	// maxCandidateStep is the longest step in a candidate's sequence numbers.
	maxCandidateStep = 16
	// maxCandidateTicks is the longest step in its timestamps: over 10 s of video.
	maxCandidateTicks = 1 << 20
)

// How many packets in sequence make a stream.
const (
	runInCall  = 3 // after STUN, beside a stream, with a standard extension or an audio frame's step
	runPlain   = 4
	runWrapped = 6
	runStill   = 8 // while the timestamp has not moved, as in a first key frame
)

// sieve remembers short hashes of what may have been a source and a sequence
// number, at any offset. It lets the few that count up be found among the many
// that are chance, without keeping the bytes.
type sieve struct {
	tags [64]uint8
	// strict says that the flow has passed for RTP wrongly before.
	strict bool
}

func (s *sieve) slot(source uint32, sequence uint16) (*uint8, uint8) {
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := (uint64(source)<<16 | uint64(sequence)) * goldenRatio
	hash = (hash ^ hash>>32) * goldenRatio
	return &s.tags[hash>>58], uint8(hash>>50) | 1
}

func (s *sieve) add(g *datagram, offset int) {
	slot, tag := s.slot(g.uint32(offset+rtpSourceOffset), g.uint16(offset+2))
	*slot = tag
}

func (s *sieve) has(source uint32, sequence uint16) bool {
	slot, tag := s.slot(source, sequence)
	return *slot == tag
}

// follows reports whether the sieve has the header before h. In a likely place, that may have been lost.
func (s *sieve) follows(h *rtpHeader) bool {
	return s.has(h.source, h.sequence-1) || (h.offset == 0 || h.extended) && s.has(h.source, h.sequence-2)
}

// hasSibling reports whether a known stream has the header's place and payload
// type, and the kind that its size suggests.
func (r *rtpStreams) hasSibling(h *rtpHeader) bool {
	index := r.withType(h.payloadType)
	return index >= 0 && r.streams[index].offset == h.offset && r.streams[index].source != h.source &&
		r.streams[index].kind == h.kindBySize()
}

// search tries each offset of a datagram that belongs to no known stream.
func (r *rtpStreams) search(g *datagram, inCall bool, t *tally) (Verdict, format) {
	last := min(maxOffset, len(g.data)-rtpHeaderLength)
	for offset := 0; offset <= last; offset++ {
		if !g.mayBeRTP(offset) {
			continue
		}
		if verdict, format := r.try(g, offset, inCall, t); format != noFormat {
			return verdict, format
		}
	}
	// The likelier short offsets come last, so that they are not overwritten.
	for offset := last; offset >= 0; offset-- {
		if g.mayBeRTP(offset) {
			r.sieve.add(g, offset)
		}
	}
	return Verdict{}, noFormat
}

// searchBesideKnown tries only where a known stream has its header.
func (r *rtpStreams) searchBesideKnown(g *datagram, t *tally) (Verdict, format) {
	for i := 0; r.count > 0 && i < MaxStreams; i++ {
		if offset := int(r.streams[i].offset); r.streams[i].kind != None && g.mayBeRTP(offset) {
			verdict, format := r.try(g, offset, true, t)
			r.sieve.add(g, offset)
			return verdict, format
		}
	}
	return Verdict{}, noFormat
}

// try takes the bytes at an offset for an RTP header. It gives a format if no
// other offset is worth trying, even before there is a verdict.
func (r *rtpStreams) try(g *datagram, offset int, inCall bool, t *tally) (Verdict, format) {
	var h rtpHeader
	fits := g.readRTP(offset, &h)
	for i := 0; r.count > 0 && i < MaxStreams; i++ {
		switch s := &r.streams[i]; {
		case s.kind == None:
		case s.source == h.timestamp && g.isRTCP(offset, true): // its sender is where RTP's timestamp is
			return signalling, noFormat
		case s.source == h.source && fits && s.step(&h) > 0 && s.step(&h) <= maxCandidateStep:
			s.offset = h.offset // the header in front varies in length
			return r.follow(i, g, t)
		}
	}
	if !fits {
		return Verdict{}, noFormat
	}
	sibling := r.hasSibling(&h)
	if sibling && r.sieve.follows(&h) {
		c := newCandidate(&h, g.at)
		return r.admit(&c, &h, g.at), g.rtpFormat(&h)
	}
	if c := r.candidate(&h, g.at); c != nil && c.convinces(&h, inCall, r.sieve.strict) {
		return r.admit(c, &h, g.at), g.rtpFormat(&h)
	}
	verdict := r.share(&h)
	if verdict.Kind == None && !sibling {
		return verdict, noFormat
	}
	r.sieve.add(g, offset)
	return verdict, g.rtpFormat(&h)
}

// candidate returns the candidate that a header continues, or else nil, having
// started one if the header follows another in the sieve.
func (r *rtpStreams) candidate(h *rtpHeader, at instant) *stream {
	weakest := &r.candidates[0]
	for i := range r.candidates {
		c := &r.candidates[i]
		if c.run > 0 && c.source == h.source && (c.offset == h.offset || h.extended) {
			return c.extend(h, at)
		}
		if worth, least := c.worth(at), weakest.worth(at); worth < least || worth == least && c.seen.since(weakest.seen) < 0 {
			weakest = c
		}
	}
	if !r.sieve.follows(h) {
		return nil
	}
	// A live candidate gives way only now and then, or else many streams that take
	// turns would each push out the one before.
	if weakest.worth(at) > 0 && h.sequence%4 != 0 && weakest.offset <= h.offset {
		return nil
	}
	*weakest = newCandidate(h, at)
	return nil
}

// worth ranks candidates for keeping.
func (s *stream) worth(at instant) uint8 {
	if !at.within(pause, s.seen) {
		return 0
	}
	return s.run
}

// extend adds a header to a candidate, and returns the candidate if it was in sequence.
func (s *stream) extend(h *rtpHeader, at instant) *stream {
	step, ticks := s.step(h), s.ticks(h)
	switch {
	case step <= 0 && step >= -maxCandidateStep:
		return nil
	case step < 0 || step > maxCandidateStep || max(ticks, -ticks) > maxCandidateTicks:
		*s = stream{}
		return nil
	}
	s.advance(h, at)
	s.run = min(s.run+1, runStill)
	return s
}

// convinces reports whether a candidate is a stream. The less its setting
// speaks for it, the more its timestamps must.
func (s *stream) convinces(h *rtpHeader, inCall, strict bool) bool {
	const slowestClock, fastestClock, smallNumber = 6000, 130000, 1 << 16
	moved := s.timestamp != s.anchorTimestamp
	switch {
	case h.extended, h.offset == 0 && inCall:
		return s.run >= runInCall && (s.lean != 0 || s.run > runInCall)
	case h.offset == 0:
		ticks := int64(s.timestamp - s.anchorTimestamp)
		return s.run >= runStill || s.run >= runPlain && (ticks >= shortestOpusTicks || s.lean > 0) ||
			s.lean < 0 && isAudioFrame(ticks) && moved
	case !moved:
		return s.run >= runStill && !strict && s.lean > 0 && s.source >= smallNumber && s.timestamp >= smallNumber
	}
	rate := s.measuredRate()
	return (s.run >= runWrapped || inCall && s.run >= runPlain) && rate >= slowestClock && rate <= fastestClock
}
