package call

import "time"

// RFC 5456 section 8.
const (
	iaxFullBit      = 0x8000
	iaxMiniLength   = 4
	iaxMetaLength   = 8
	iaxFullLength   = 12
	iaxTypeOffset   = 10
	iaxVoiceFrame   = 2
	iaxVideoFrame   = 3
	iaxControlFrame = 6
	iaxLastFrame    = 12
	iaxTrunkCommand = 1
	// iaxTrunk stands for the call number of a trunk, which has none.
	iaxTrunk = 0xffff
)

const (
	iaxRunAnnounced = 3 // after a full frame of the same call
	iaxRunNeeded    = 8
	iaxMaxStep      = 200 * time.Millisecond
)

// iax follows one IAX2 call by its mini frames: a call number, and milliseconds
// that keep time. While it lasts, other calls between the two hosts pass too.
type iax struct {
	start, seen         instant
	call, announced     uint16
	first, milliseconds uint16
	size                uint16
	run                 uint8
	found               bool
}

func (x *iax) observe(g *datagram) Verdict {
	if len(g.data) < iaxMetaLength {
		return Verdict{}
	}
	x.found = x.found && g.at.within(streamHold, x.seen)
	switch word := g.uint16(0); {
	case word&iaxFullBit != 0:
		return x.fullFrame(g)
	case word != 0 && g.length <= iaxMiniLength+2*maxVoiceSize:
		return x.voice(g, word, g.uint16(2))
	case word == 0 && g.data[2] == iaxTrunkCommand:
		return x.voice(g, iaxTrunk, g.uint16(6))
	case word == 0 && g.uint16(2)&iaxFullBit != 0 && x.found:
		return soleVideo
	}
	return Verdict{}
}

func (x *iax) fullFrame(g *datagram) Verdict {
	if len(g.data) < iaxFullLength || g.data[iaxTypeOffset]-1 >= iaxLastFrame {
		return Verdict{}
	}
	switch frame := g.data[iaxTypeOffset]; {
	case !x.found:
		if frame == iaxVoiceFrame || frame == iaxControlFrame {
			x.announced = g.uint16(0) &^ iaxFullBit
		}
		return Verdict{}
	case frame == iaxVoiceFrame:
		return soleAudio
	case frame == iaxVideoFrame:
		return soleVideo
	}
	return signalling
}

func (x *iax) voice(g *datagram, call, milliseconds uint16) Verdict {
	step := time.Duration(milliseconds-x.milliseconds) * time.Millisecond
	switch {
	case call != x.call && x.run > 0 && g.at.within(iaxMaxStep, x.seen):
	case call != x.call || step == 0 || step > iaxMaxStep || x.run == 255 || !x.found && !x.fixedSize(g):
		x.call, x.first, x.start, x.run = call, milliseconds, g.at, 1
		x.milliseconds, x.size = milliseconds, uint16(g.length)
		if !x.found {
			x.seen = g.at
		}
	default:
		x.milliseconds, x.seen = milliseconds, g.at
		x.run++
		x.found = x.found || x.keepsTime()
	}
	if !x.found {
		return Verdict{}
	}
	return soleAudio
}

// fixedSize holds a call whose start was not seen to packets of one size.
func (x *iax) fixedSize(g *datagram) bool {
	return x.call == x.announced || x.call == iaxTrunk || g.length == int(x.size)
}

func (x *iax) keepsTime() bool {
	if x.call == x.announced {
		return x.run >= iaxRunAnnounced
	}
	span := time.Duration(x.milliseconds-x.first) * time.Millisecond
	period := span / time.Duration(x.run-1)
	return x.run >= iaxRunNeeded && (x.seen.since(x.start)-span).Abs() < span/4 &&
		(isVoicePeriod(period, meanTolerance) || period == 30*time.Millisecond)
}
