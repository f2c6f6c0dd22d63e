package shaper

import (
	"math"
	"time"
)

const (
	// RFC 8289 section 4.
	codelTarget, codelInterval = 5 * time.Millisecond, 100 * time.Millisecond
	// A flow whose queue stands for so many intervals on end ignores the signals.
	floodIntervals = 10
	averagePackets = 8
	// FullPacket is the size of packet that targets and quanta are made for.
	FullPacket Bytes = 1500
)

// delayTarget is how long a queue may stand, and for how long.
type delayTarget struct {
	target, interval time.Duration
	// spare is how much may wait behind a packet without its being dropped.
	spare Bytes
}

// delayTargetFor raises the target to a packet and a half on a slow link, which
// could never meet the usual one. There, and where a drop has already cost the
// link, more is spared: TCP's window does not go below two to four packets,
// whatever is dropped.
func delayTargetFor(rate Rate, dropsCost bool) delayTarget {
	target := max(codelTarget, rate.Time(Load{1, FullPacket})*3/2)
	d := delayTarget{target, max(codelInterval-codelTarget+target, 2*target), FullPacket}
	if d.slow() {
		d.spare += FullPacket
	}
	if dropsCost {
		d.spare += FullPacket
	}
	return d
}

func (d delayTarget) slow() bool { return d.target > codelTarget }

// excessive is the delay that is not accepted even as an average.
func (d delayTarget) excessive() time.Duration { return d.target * 3 / 2 }

// verdict is what delay control makes of a packet.
type verdict uint8

const (
	pass   verdict = iota
	signal         // mark it, or else drop it
	flood          // drop it
)

// codel controls the delay of one flow's queue (RFC 8289). CoDel's signals rise
// too slowly to hold a sender that ignores them, so such a flow's packets are
// dropped whenever their delay is excessive. And a sender of bursts empties its
// queue between them, so a queue also stands while its average delay is excessive.
type codel struct {
	standingSince time.Duration // valid while standing
	average       time.Duration
	nextSignal    time.Duration
	signals       uint32 // in this spell of signalling
	lastSignals   uint32 // when it began
	standing      bool
	signalling    bool
}

// judge looks at the packet at the head of the queue. One with little behind it
// always passes, which keeps the link busy.
func (c *codel) judge(now, waited time.Duration, behind Bytes, d delayTarget) verdict {
	c.average += (waited - c.average) / averagePackets
	if short := waited < d.target || behind <= FullPacket; short && c.average <= d.excessive() {
		c.standing, c.signalling = false, false
		return pass
	} else if short || behind <= d.spare {
		if c.signalling {
			c.nextSignal = max(c.nextSignal, now) // signals are not saved up
		}
		return pass
	}
	if !c.standing {
		c.standing, c.standingSince = true, now
	}
	switch stood := now - c.standingSince; {
	case stood < d.interval:
		return pass
	case stood >= floodIntervals*d.interval:
		if waited > d.excessive() {
			return flood
		}
		return pass
	case !c.signalling:
		// A queue that stands again so soon needs the pace that last tamed it.
		resumed := c.signals - c.lastSignals
		if c.signals = 1; resumed > 1 && now-c.nextSignal < 16*d.interval {
			c.signals = resumed
		}
		c.signalling, c.lastSignals, c.nextSignal = true, c.signals, now
	case now < c.nextSignal:
		return pass
	default:
		c.signals++
	}
	c.nextSignal += time.Duration(float64(d.interval) / math.Sqrt(float64(c.signals)))
	return signal
}
