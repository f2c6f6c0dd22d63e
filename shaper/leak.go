package shaper

import "time"

const (
	// MaxCatchUp is how much lateness a leak repays. The rest is forfeited, so
	// that a stall never becomes a burst.
	MaxCatchUp = 10 * time.Millisecond
	// Quantum is the most traffic, in time at its rate, that leaves in one
	// piece where packets are shorter than that.
	Quantum = 200 * time.Microsecond
)

// Leak is the departure clock of a leaky bucket: each packet is due its
// predecessor's length/rate after the predecessor was. Deadlines are absolute
// and the fraction of a nanosecond is carried, so the rate is exact however
// often or late the caller looks.
type Leak struct {
	rate      Rate
	ideal     time.Duration // the next departure, had the caller never been late
	remainder uint64        // of ideal, in nanoseconds over the rate
	peak      time.Duration // the next departure at twice the rate
}

// NewLeak returns an idle leak. The rate must not be zero.
func NewLeak(rate Rate) Leak { return Leak{rate: rate} }

// Rate returns the leak's rate.
func (l *Leak) Rate() Rate { return l.rate }

// Due returns when the next packet may leave.
func (l *Leak) Due() time.Duration { return max(l.ideal, l.peak) }

// Ideal returns when the next packet would leave had none been late.
func (l *Leak) Ideal() time.Duration { return l.ideal }

// IdleUntil records that nothing was waiting before t. That time earns no credit.
func (l *Leak) IdleUntil(t time.Duration) {
	if t > l.ideal {
		l.ideal, l.remainder = t, 0
	}
}

// Send charges a load that leaves now, and returns the lateness that will not
// be repaid. Lateness up to [MaxCatchUp] and the given patience is, at twice
// the rate at most.
func (l *Leak) Send(now time.Duration, load Load, patience time.Duration) (forfeited time.Duration) {
	forfeited = max(0, now-l.ideal-MaxCatchUp-patience)
	scaled := l.rate.units(load)*thousandthNanoseconds + l.remainder
	cost := time.Duration(scaled / l.rate.thousandths)
	l.ideal, l.remainder = l.ideal+forfeited+cost, scaled%l.rate.thousandths
	// Packets closer together than a timer can wake could never catch up one
	// by one, so they may bunch by up to a quantum.
	l.peak = max(l.peak, now-max(0, Quantum-cost/2)) + cost/2
	return forfeited
}
