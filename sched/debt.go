package sched

import "github.com/weir-shaper/weir/shaper"

const (
	// A packet repays up to half its size for drops that slow a sender down.
	// Holding back helps nobody against a flood, so for other drops it repays a
	// tenth, and a flood cannot stop the class.
	signalDivisor, floodDivisor = 2, 10
	// maxDebt keeps an old loss from slowing the class for long.
	maxDebt = 16 * shaper.FullPacket
)

// debt is what a class has dropped after it crossed the link, and has yet to
// make room for.
type debt struct{ signals, floods shaper.Bytes }

func (d *debt) add(bytes shaper.Bytes, cause shaper.Cause) {
	owed := &d.floods
	if cause == shaper.Delayed {
		owed = &d.signals
	}
	*owed = min(*owed+bytes, max(maxDebt, bytes))
}

// repay returns what to charge on top of a packet of this size.
func (d *debt) repay(sent shaper.Bytes) shaper.Bytes {
	signals, floods := min(d.signals, sent/signalDivisor), min(d.floods, sent/floodDivisor)
	d.signals, d.floods = d.signals-signals, d.floods-floods
	return signals + floods
}
