package call

import (
	"math/bits"
	"time"
)

const (
	// firstSample is how many datagrams after STUN give a first verdict.
	firstSample = 6
	// A sample is judged once it has sampleSize datagrams and spans sampleTime.
	sampleSize = 20
	sampleTime = 400 * time.Millisecond
	// maxMisses is how many samples in a row may be unlike a call before it is let go.
	maxMisses = 3
	// minPacketRate is the fewest packets a second of a call that is not silent.
	minPacketRate = 8
	// minOpaqueSize is that of the smallest encrypted voice packet.
	minOpaqueSize = 24
	// burstGap parts two bursts, such as the frames of a video.
	burstGap = 8 * time.Millisecond
	// How many percent one gap, and the mean of many, may be off a codec's period.
	gapTolerance, meanTolerance = 10, 4
)

// sample describes the last few datagrams.
type sample struct {
	start   instant
	packets uint16
	small   uint16 // no larger than speech
	largest uint16
	full    uint16 // as large as the largest
	bursts  uint16
	steady  uint16 // small, and as long after the last such as that was after its own
	onBeat  uint16 // small, and close to a speech codec's period after the last such
	random  uint16 // small, and with bytes that differ from the last such as ciphertext does
	records uint16 // of DTLS
}

// opaque judges a flow with no readable header by its sizes and rhythm.
type opaque struct {
	sample
	last, lastSmall, lastLarge instant
	gap                        uint16 // milliseconds before the last small datagram
	topBits                    uint16 // of 16 of its bytes
	voiceSize                  uint16 // a running mean
	credit                     uint8  // misses left; the flow is a call while there are any
	refused                    bool   // a whole sample has been unlike a call
	videoOnly                  bool
}

func (o *opaque) observe(g *datagram, ice bool) Verdict {
	if o.packets > 0 && !g.at.within(pause, o.last) {
		o.sample = sample{}
	}
	o.add(g)
	span := g.at.since(o.start).Abs()
	switch {
	case o.packets >= sampleSize && span >= sampleTime:
		o.conclude(span, ice)
	case o.packets >= firstSample && ice && !o.refused && o.credit == 0 && o.records == 0 &&
		o.small >= firstSample/2 && span*minPacketRate < time.Duration(o.packets)*time.Second:
		o.credit = 1
	}
	if o.credit == 0 {
		return Verdict{}
	}
	return o.kind(g)
}

func (o *opaque) add(g *datagram) {
	size := uint16(g.length)
	if o.packets == 0 {
		o.start = g.at
	}
	o.packets++
	if !g.at.within(burstGap, o.last) {
		o.bursts++
	}
	o.last = g.at
	if size > o.largest {
		o.largest, o.full = size, 0
	}
	if size == o.largest {
		o.full++
	}
	if g.isDTLS(dtlsData, dtlsData) {
		o.records++
	}
	if size > maxVoiceSize {
		o.lastLarge = g.at
	} else {
		o.addSmall(g)
	}
}

func (o *opaque) addSmall(g *datagram) {
	const farEnough = 48 // past most headers, and within short snap lengths
	o.small++
	exactGap := min(g.at.since(o.lastSmall).Abs(), pause)
	if isVoicePeriod(exactGap, gapTolerance) {
		o.onBeat++
	}
	gap := uint16(exactGap / time.Millisecond)
	if gap > 0 && 2*(max(gap, o.gap)-min(gap, o.gap)) <= max(gap, o.gap) {
		o.steady++
	}
	o.gap, o.lastSmall = gap, g.at
	if len(g.data) < minOpaqueSize {
		return
	}
	var topBits uint16
	end := min(len(g.data), farEnough)
	for _, b := range g.data[end-16 : end] {
		topBits = topBits<<1 | uint16(b>>7)
	}
	// Nine times in ten, six or more of sixteen random bits differ.
	if bits.OnesCount16(topBits^o.topBits) >= 6 {
		o.random++
	}
	o.topBits = topBits
}

// conclude judges a whole sample, and starts the next.
func (o *opaque) conclude(span time.Duration, ice bool) {
	switch {
	case o.likeVoice(span), ice && o.likeMedia(span):
		o.credit = min(o.credit+2, maxMisses)
		o.videoOnly = o.small < o.packets && time.Duration(o.small)*time.Second < span*minPacketRate
	case o.credit > 0:
		o.credit--
	default:
		o.refused = true
	}
	o.sample = sample{}
}

// likeVoice looks for small encrypted packets at the steady pace of a speech codec.
func (s *sample) likeVoice(span time.Duration) bool {
	switch {
	case s.small < sampleSize/2 || 4*s.random < 3*s.small:
		return false
	case 3*s.onBeat >= 2*s.small: // silences and control packets spoil a mean
		return true
	case 3*s.steady < 2*s.small:
		return false
	}
	// Jitter spoils single gaps, but not their mean. Among video, the sample
	// need not start and end with a voice packet.
	return isVoicePeriod(span/time.Duration(s.small-1), meanTolerance) ||
		s.small < s.packets && isVoicePeriod(span/time.Duration(s.small), meanTolerance)
}

// likeMedia is the looser test for a flow that began as calls do. It rules out
// data channels, trickles, and transfers, which fill their packets and send
// them without the pauses between frames.
func (s *sample) likeMedia(span time.Duration) bool {
	const minFrameRate, maxFrameRate, minFramePackets = 10, 65, 3
	if 2*s.records > s.packets || time.Duration(s.packets)*time.Second < span*minPacketRate {
		return false
	}
	if s.largest <= maxVoiceSize {
		return time.Duration(s.packets)*5*time.Millisecond < span // or else they are acknowledgements
	}
	frameRate := time.Duration(s.bursts) * time.Second / span
	return 10*s.full < 9*s.packets ||
		frameRate >= minFrameRate && frameRate <= maxFrameRate && s.packets >= minFramePackets*s.bursts
}

// isVoicePeriod reports whether period is within a percentage of 20, 40 or 60 ms. The
// usual ticks of games, 20, 30, 60 and 64 a second, are not.
func isVoicePeriod(period time.Duration, percent int64) bool {
	const frame = 20 * time.Millisecond
	nearest := period.Round(frame)
	return nearest >= frame && nearest <= 3*frame && 100*int64((period-nearest).Abs()) <= percent*int64(nearest)
}

// kind parts voice from video by size. A small datagram hard behind a large one
// is the end of its frame, unless it is about as small as the voice.
func (o *opaque) kind(g *datagram) Verdict {
	const tailGap, slack = time.Millisecond, 32
	if o.videoOnly || g.length > maxVoiceSize {
		return soleVideo
	}
	size := uint16(g.length)
	if o.voiceSize > 0 && g.at.within(tailGap, o.lastLarge) && size > 2*o.voiceSize+slack {
		return soleVideo
	}
	if o.voiceSize == 0 {
		o.voiceSize = size
	}
	o.voiceSize = (7*o.voiceSize + size) / 8
	return soleAudio
}
