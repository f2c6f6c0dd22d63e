package config

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// The sizes of buckets that the file leaves open.
const (
	defaultBucketTime              = 50 * time.Millisecond
	minDefaultBucket               = 2 * fullPacket
	maxDefaultBucket  shaper.Bytes = 32e6

	// A fair queue controls its own delay, so its bucket only bounds memory.
	fairBucketTime                 = 200 * time.Millisecond
	minFairBucket     shaper.Bytes = 256e3
	minFairHostBucket              = 16 * fullPacket

	// A calls queue must hold a key frame.
	callsBucketTime              = 300 * time.Millisecond
	minCallsBucket  shaper.Bytes = 256e3

	allHostsBucket shaper.Bytes = 256e6
)

// boundedSize is what passes at a rate in d, kept between two sizes in bytes.
func boundedSize(rate shaper.Rate, d time.Duration, least, most shaper.Bytes) shaper.Size {
	size := rate.Over(d)
	if rate.InPackets() {
		return shaper.Size{Packets: min(max(size.Packets, int64(least/fullPacket)), int64(most/fullPacket))}
	}
	return shaper.Size{Bytes: min(max(size.Bytes, least), most)}
}

func larger(a, b shaper.Size) shaper.Size {
	if fullBytes(b) > fullBytes(a) {
		return b
	}
	return a
}

// ipRate returns the rate at which a bucket, which counts IP bytes, fills with
// a transport stream whose payload comes at the given rate.
func ipRate(rate shaper.Rate, countsPayload bool) shaper.Rate {
	if !countsPayload || rate.InPackets() {
		return rate
	}
	return shaper.BitsPerSecond(math.Ceil(rate.PerSecond() * float64(streamPayload+udp6Headers) / float64(streamPayload)))
}

func fillRate(class sched.Class) shaper.Rate {
	return ipRate(class.Rate, class.CountPayload && !class.RateOnWire)
}

func defaultBucket(class sched.Class) shaper.Size {
	size := boundedSize(fillRate(class), defaultBucketTime, minDefaultBucket, maxDefaultBucket)
	switch {
	case class.PerHost != nil:
		size = larger(shaper.Size{Bytes: allHostsBucket}, class.PerHost.Bucket)
	case class.Fair:
		size = boundedSize(ceiling(class), fairBucketTime, minFairBucket, maxDefaultBucket)
	case class.Calls:
		size = boundedSize(ceiling(class), callsBucketTime, minCallsBucket, maxDefaultBucket)
	case class.Prefill > 0:
		size = boundedSize(fillRate(class), 2*class.Prefill+defaultBucketTime, minDefaultBucket, maxBucket)
	}
	return larger(size, ipSize(class.Burst, class.CountPayload && !class.RateOnWire))
}

// ipSize is ipRate for a size.
func ipSize(size shaper.Size, countsPayload bool) shaper.Size {
	if countsPayload {
		size.Bytes = min((size.Bytes*(streamPayload+udp6Headers)+streamPayload-1)/streamPayload, maxBucket)
	}
	return size
}

// ceiling returns the most that a class may send.
func ceiling(class sched.Class) shaper.Rate {
	if class.Ceil.IsZero() {
		return class.Rate
	}
	return class.Ceil
}

// sizeAt turns a time into a size, which must be one that a bucket can hold.
func sizeAt(written located[sizeOrTime], rate shaper.Rate) (shaper.Size, error) {
	size := written.value.at(rate)
	if fullBytes(size) > float64(maxBucket) {
		return size, written.errorf("this time at %s makes %s, which %v", FormatRate(rate), FormatSize(size), errBucketTooLarge)
	}
	return size, nil
}

// resolveBurst returns a burst in the unit of its rate, or zero for none.
func resolveBurst(written located[sizeOrTime], rate shaper.Rate) (shaper.Size, error) {
	if written.value == (sizeOrTime{}) {
		return shaper.Size{}, nil
	}
	burst, err := sizeAt(written, rate)
	if err != nil {
		return burst, err
	}
	if inPackets := burst.Packets > 0; inPackets != rate.InPackets() {
		same := shaper.Size{Packets: max(int64(burst.Bytes/fullPacket), 1)}
		if inPackets {
			same = shaper.Size{Bytes: shaper.Bytes(fullBytes(burst))}
		}
		return burst, written.errorf("a burst of %s at a rate of %s would depend on the packets' size; write %q (the same in full packets), or a time",
			FormatSize(burst), FormatRate(rate), FormatSize(same))
	}
	if fullBytes(burst) < float64(fullPacket) || written.value.time > 0 && written.value.time < packetTime(rate) {
		least := boundedSize(rate, 0, fullPacket, fullPacket)
		return burst, written.errorf("this burst is smaller than a packet; give at least %q, which is %s at %s",
			FormatSize(least), formatRoundedUp(packetTime(rate)), FormatRate(rate))
	}
	return burst, nil
}

// packetTime is the least time in which a rate passes a full packet.
func packetTime(rate shaper.Rate) time.Duration {
	return time.Duration(math.Ceil(float64(fullPacket) * 8e12 / millibits(rate, fullPacket)))
}

// formatRoundedUp spells a least time so that it can be typed back.
func formatRoundedUp(d time.Duration) string {
	step := 10 * time.Nanosecond
	for d >= 100_000*step && step < 10*time.Millisecond {
		step *= 1000
	}
	return FormatTime((d + step - 1).Truncate(step))
}
