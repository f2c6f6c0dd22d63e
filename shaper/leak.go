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
	rate  Rate
	burst time.Duration // credit that may be saved, in time at the rate
	clock leakClock
}

// leakClock is the part of a leak that changes.
type leakClock struct {
	ideal     time.Duration // the next departure, had the caller never been late
	remainder uint64        // of ideal, in nanoseconds over the rate
	peak      time.Duration // the next departure at twice the rate
}

// NewLeak returns an idle leak. The rate must not be zero. With a burst, in the
// rate's unit, it saves that much credit while idle, and starts with it.
func NewLeak(rate Rate, burst Size) Leak {
	l := Leak{rate: rate, burst: rate.Time(Load(burst))}
	l.clock = leakClock{ideal: -l.burst, peak: -l.burst}
	return l
}

// Set changes rate and burst. What the last packet has yet to wait out is
// converted to the new rate.
func (l *Leak) Set(now time.Duration, rate Rate, burst Size) {
	if l.rate.IsZero() {
		*l = NewLeak(rate, burst)
	}
	if l.burst = rate.Time(Load(burst)); rate == l.rate {
		return
	}
	scale := l.rate.bitsInFullPackets() / rate.bitsInFullPackets()
	convert := func(at time.Duration) time.Duration {
		return min(at, now) + time.Duration(float64(max(0, at-now))*scale)
	}
	l.rate, l.clock = rate, leakClock{ideal: convert(l.clock.ideal), peak: convert(l.clock.peak)}
}

// Rate returns the leak's rate.
func (l *Leak) Rate() Rate { return l.rate }

// Due returns when the next packet may leave.
func (l *Leak) Due() time.Duration { return l.clock.due() }

func (c *leakClock) due() time.Duration { return max(c.ideal, c.peak) }

// Ideal returns when the next packet would leave had none been late.
func (l *Leak) Ideal() time.Duration { return l.clock.ideal }

// Send charges a load that leaves now and was ready since the given time. Time
// before that earns no credit but the burst. Lateness after it is repaid, at
// twice the rate at most, up to [MaxCatchUp] plus the patience. Send returns the
// rest, which is forfeited.
func (l *Leak) Send(now, ready time.Duration, load Load, patience time.Duration) (forfeited time.Duration) {
	cost, forfeited := l.Charge(now, ready, load, patience)
	if c := &l.clock; l.burst == 0 {
		// Packets closer together than a timer can wake could never catch up
		// one by one, so they may bunch by up to a quantum.
		c.peak = max(c.peak, now-max(0, Quantum-cost/2)) + cost/2
	}
	return forfeited
}

// Charge is Send for a caller who goes by [Leak.Ideal] alone, and limits the
// catching up itself. It also returns the load's time.
func (l *Leak) Charge(now, ready time.Duration, load Load, patience time.Duration) (cost, forfeited time.Duration) {
	c := &l.clock
	if l.burst > 0 {
		// The first packet comes out of the burst too.
		ready -= max(0, l.burst-l.rate.Time(load))
	}
	if ready > c.ideal {
		c.ideal, c.remainder = ready, 0
	}
	forfeited = max(0, now-c.ideal-MaxCatchUp-patience-l.burst)
	scaled := l.rate.units(load)*thousandthNanoseconds + c.remainder
	cost = time.Duration(scaled / l.rate.thousandths)
	c.ideal, c.remainder = c.ideal+forfeited+cost, scaled%l.rate.thousandths
	return cost, forfeited
}
