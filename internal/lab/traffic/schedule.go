package traffic

import (
	"fmt"
	"time"
)

// Rate is a number of bits a second, counting whole IP packets.
type Rate float64

// Multiples of a bit a second.
const (
	Kbit Rate = 1e3
	Mbit Rate = 1e6
	Gbit Rate = 1e9
)

// RateOf returns the rate at which so many bytes take so long.
func RateOf(bytes int64, elapsed time.Duration) Rate {
	return Rate(8 * float64(bytes) / elapsed.Seconds())
}

// String gives the rate to four digits.
func (r Rate) String() string {
	switch {
	case r >= Gbit:
		return fmt.Sprintf("%.4g Gbit/s", r/Gbit)
	case r >= Mbit:
		return fmt.Sprintf("%.4g Mbit/s", r/Mbit)
	}
	return fmt.Sprintf("%.4g kbit/s", r/Kbit)
}

// Time returns how long so many bytes take.
func (r Rate) Time(bytes int64) time.Duration {
	return time.Duration(8 * float64(bytes) * float64(time.Second) / float64(r))
}

// Bytes returns how many bytes pass in d.
func (r Rate) Bytes(d time.Duration) int64 { return int64(float64(r) / 8 * d.Seconds()) }

// Departure is one packet to send.
type Departure struct {
	// At is the time since the start of the stream.
	At time.Duration
	// Size is the IP length in bytes: at least 44 for IPv4, and 64 for IPv6.
	Size int
}

// Schedule lists departures in order of time. Join schedules with slices.Concat.
type Schedule []Departure

// Constant sends at a constant bit rate for a time, taking the sizes in turn.
func Constant(rate Rate, duration time.Duration, sizes ...int) Schedule {
	var schedule Schedule
	for bytes := int64(0); rate.Time(bytes) < duration; {
		size := sizes[len(schedule)%len(sizes)]
		schedule = append(schedule, Departure{At: rate.Time(bytes), Size: size})
		bytes += int64(size)
	}
	return schedule
}

// Voice is a G.711 call over IPv4: 172 bytes of RTP, 50 times a second.
func Voice(duration time.Duration) Schedule { return Constant(80*Kbit, duration, 200) }

// Burst sends count packets back to back.
func Burst(at time.Duration, count, size int) Schedule {
	schedule := make(Schedule, count)
	for i := range schedule {
		schedule[i] = Departure{At: at, Size: size}
	}
	return schedule
}

// Batched sends the packets of each period together at its start.
func (s Schedule) Batched(period time.Duration) Schedule {
	batched := make(Schedule, len(s))
	for i, departure := range s {
		batched[i] = Departure{At: departure.At.Truncate(period), Size: departure.Size}
	}
	return batched
}

// Later returns the schedule with its start put off by d.
func (s Schedule) Later(d time.Duration) Schedule {
	later := make(Schedule, len(s))
	for i, departure := range s {
		later[i] = Departure{At: departure.At + d, Size: departure.Size}
	}
	return later
}

// Video is a video call over IPv4: 30 frames a second of 9 × 1200 bytes of RTP. Unless
// keyFramePeriod is zero, a frame of 120 kB starts each such period.
func Video(duration, keyFramePeriod time.Duration) Schedule {
	const framesPerSecond, framePackets, keyFramePackets, size = 30, 9, 100, 20 + 8 + 1200
	var schedule Schedule
	for frame := 0; ; frame++ {
		at, count := time.Duration(frame)*time.Second/framesPerSecond, framePackets
		if at >= duration {
			return schedule
		}
		if keyFramePeriod > 0 && at%keyFramePeriod < time.Second/framesPerSecond {
			count = keyFramePackets
		}
		schedule = append(schedule, Burst(at, count, size)...)
	}
}
