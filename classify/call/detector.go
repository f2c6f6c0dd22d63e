package call

import (
	"encoding/binary"
	"time"
)

const (
	// round is the period in which the work spent on a flow is rationed.
	round = 500 * time.Millisecond
	// searchesPerRound is how many datagrams of a round may be searched in vain.
	searchesPerRound = 40
	// strangersPerRound is how many datagrams of no known format a call may send
	// in a round: 11 Mbit/s of video.
	strangersPerRound = 600
	// pause is the longest gap in media that still flows.
	pause = time.Second
)

// instant is a time in microseconds. It wraps, so only differences have meaning.
type instant uint32

func (t instant) since(before instant) time.Duration {
	return time.Duration(int32(t-before)) * time.Microsecond
}

// within reports whether t is less than span from other. A capture's clock may step back.
func (t instant) within(span time.Duration, other instant) bool {
	return t.since(other).Abs() < span
}

// datagram is a UDP payload, or what a relay carries in one.
type datagram struct {
	data    []byte // the start or all
	length  int
	at      instant
	relayed bool
}

func (g *datagram) uint16(offset int) uint16 { return binary.BigEndian.Uint16(g.data[offset:]) }
func (g *datagram) uint32(offset int) uint32 { return binary.BigEndian.Uint32(g.data[offset:]) }

// Formats that have no streams of their own have one of each kind.
var (
	soleAudio  = Verdict{Kind: Audio, Stream: 1}
	soleVideo  = Verdict{Kind: Video, Stream: 2}
	signalling = Verdict{Kind: Signalling}
)

// Detector watches one direction of a UDP flow. The zero value is ready. It
// holds no pointers and never allocates.
type Detector struct {
	roundStart instant
	searches   uint16 // in this round, in vain
	strangers  uint16 // in this round
	ice        bool   // the flow has carried STUN
	resting    bool   // the flow is no call, and has used up this round
	ts         transportStream
	tally      tally
	opaque     opaque
	iax        iax
	srt        srt
	rtp        rtpStreams
}

// Observe judges a datagram of the given length, of which payload is the start or all.
func (d *Detector) Observe(now time.Duration, payload []byte, length int) Verdict {
	at := instant(now / time.Microsecond)
	if !at.within(round, d.roundStart) {
		d.roundStart, d.searches, d.strangers, d.resting = at, 0, 0, false
		d.rtp.expire(at)
	}
	if d.resting && !hasSTUNCookie(payload) || length <= 0 {
		return Verdict{}
	}
	g := datagram{data: payload[:min(len(payload), length)], length: length, at: at}
	verdict, format := d.judge(&g)
	if verdict.Stream != 0 {
		d.tally.addMedia(at, verdict.Kind, format)
	}
	return verdict
}

// Rest returns for how long after the datagram just observed the detector can do
// without seeing others, but for those of which [MayWake] is true.
func (d *Detector) Rest(now time.Duration) time.Duration {
	if !d.resting {
		return 0
	}
	return round - instant(now/time.Microsecond).since(d.roundStart).Abs() - time.Microsecond
}

// MayWake reports whether a datagram could end a detector's rest.
func MayWake(payload []byte) bool { return hasSTUNCookie(payload) }

// judge tries the cheap and certain tests first.
func (d *Detector) judge(g *datagram) (Verdict, format) {
	g.unwrapTURN()
	if s := d.rtp.known(g); s >= 0 {
		return d.rtp.follow(s, g, &d.tally)
	}
	if g.isSTUN() || d.searches < searchesPerRound && g.wrapsSTUN() {
		d.ice, d.resting, d.searches = true, false, 0
		return signalling, noFormat
	}
	inCall := d.ice || d.rtp.count > 0
	if g.isRTCP(0, inCall) || inCall && g.isDTLSHandshake() || g.isSIP() {
		return signalling, noFormat
	}
	if d.searches < searchesPerRound {
		if verdict, format := d.search(g, inCall); verdict.Kind != None {
			return verdict, format
		}
		d.searches++
	} else if verdict, format := d.rtp.searchBesideKnown(g, &d.tally); verdict.Kind != None {
		return verdict, format
	}
	if d.rtp.flowing(g.at) {
		return Verdict{}, noFormat
	}
	if d.strangers >= strangersPerRound {
		d.opaque, d.resting = opaque{refused: true}, d.rtp.count == 0 && d.searches == searchesPerRound
		return Verdict{}, noFormat
	}
	d.strangers++
	return d.opaque.observe(g, d.ice), formatOpaque
}

// search looks for each format that has a header.
func (d *Detector) search(g *datagram, inCall bool) (Verdict, format) {
	if verdict := d.srt.observe(g, &d.tally); verdict.Kind != None {
		return verdict, formatSRT
	}
	if d.rtp.count == 0 && d.ts.observe(g) {
		return soleVideo, formatTS
	}
	if verdict, format := d.rtp.search(g, inCall, &d.tally); verdict.Kind != None || d.rtp.count > 0 {
		return verdict, format
	}
	return d.iax.observe(g), formatIAX
}
