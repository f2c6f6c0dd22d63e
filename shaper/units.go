package shaper

import (
	"math"
	"time"
)

// Never is the time of an event that is not going to happen.
const Never = time.Duration(math.MaxInt64)

// Bytes is a number of bytes.
type Bytes int64

// Load is an amount of traffic, measured both ways.
type Load struct {
	Packets int64
	Bytes   Bytes
}

// Plus returns the sum of two loads.
func (l Load) Plus(other Load) Load {
	return Load{l.Packets + other.Packets, l.Bytes + other.Bytes}
}

// Minus returns l without other.
func (l Load) Minus(other Load) Load {
	return Load{l.Packets - other.Packets, l.Bytes - other.Bytes}
}

// Size is a limit on a load, in bytes or in packets. One field at most is set.
type Size struct {
	Packets int64
	Bytes   Bytes
}

// Holds reports whether the load is within the size.
func (s Size) Holds(l Load) bool {
	if s.Packets > 0 {
		return l.Packets <= s.Packets
	}
	return l.Bytes <= s.Bytes
}

// Rate is a speed in bits or in packets a second. The zero value is no rate.
type Rate struct {
	// thousandths keeps fractional rates exact in integer arithmetic.
	thousandths uint64
	inPackets   bool
}

// MaxPerSecond is the highest rate, in either unit, that the arithmetic covers.
const MaxPerSecond = 1e12

// BitsPerSecond returns a rate that counts bits.
func BitsPerSecond(bits float64) Rate {
	return Rate{thousandths: uint64(math.Round(bits * 1000))}
}

// PacketsPerSecond returns a rate that counts packets, whatever their size.
func PacketsPerSecond(packets float64) Rate {
	return Rate{thousandths: uint64(math.Round(packets * 1000)), inPackets: true}
}

// PerSecond returns the rate in its own unit.
func (r Rate) PerSecond() float64 { return float64(r.thousandths) / 1000 }

func (r Rate) bitsInFullPackets() float64 {
	if r.inPackets {
		return r.PerSecond() * 8 * float64(FullPacket)
	}
	return r.PerSecond()
}

// InPackets reports whether the rate counts packets rather than bits.
func (r Rate) InPackets() bool { return r.inPackets }

// IsZero reports whether r is no rate.
func (r Rate) IsZero() bool { return r.thousandths == 0 }

// Over returns what passes at this rate in d, rounded down.
func (r Rate) Over(d time.Duration) Size {
	units := r.earned(d).over(thousandthNanoseconds)
	if r.inPackets {
		return Size{Packets: units}
	}
	return Size{Bytes: Bytes(units / 8)}
}

// Time returns how long the load takes at this rate, rounded down.
func (r Rate) Time(l Load) time.Duration {
	return time.Duration(float64(r.units(l)) * thousandthNanoseconds / float64(r.thousandths))
}

// thousandthNanoseconds is the time that one unit takes at the lowest rate.
const thousandthNanoseconds = 1000 * 1e9

// units returns the load as this rate counts it.
func (r Rate) units(l Load) uint64 {
	if r.inPackets {
		return uint64(l.Packets)
	}
	return uint64(l.Bytes) * 8
}
