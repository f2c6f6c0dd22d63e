package config

import (
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// checkCombination refuses keys of a class that work against each other.
func (c *classSettings) checkCombination() error {
	if c.fair && c.overflow.given {
		return c.overflow.errorf(`a fair queue always drops the oldest packet of its longest queue; remove overflow, or queue = "fair"`)
	}
	var rival string
	switch {
	case c.prefill.value == 0:
		return nil
	case c.burst.value != sizeOrTime{}:
		rival = "burst"
	case c.fair:
		rival = `queue = "fair"`
	case c.perHost != nil:
		rival = "per_host"
	default:
		return nil
	}
	return c.prefillAgainst(rival)
}

func (c *classSettings) prefillAgainst(rival string) error {
	return c.prefill.errorf("prefill builds a reserve for one evenly spaced stream, which %s would undo; remove one of the two", rival)
}

// reservation returns the class with its rate, and the way that it is counted.
func (c *directedClass) reservation(link shaper.Rate) sched.Class {
	return sched.Class{
		Name: c.name.value, Rate: c.rate.value.on(link), RateOnWire: c.rate.value.percent != nil, CountPayload: c.countPayload,
		Overflow: c.overflow.value, Priority: c.priority, Prefill: c.prefill.value, Fair: c.fair,
	}
}

func (c *directedClass) resolve(d direction, link sched.Config) (sched.Class, error) {
	class := c.reservation(link.Rate)
	if c.setDSCP.given {
		class.SetDSCP = &c.setDSCP.value
	}
	err := c.resolveCeil(&class, d, link.Rate)
	if err != nil {
		return class, err
	}
	if class.Burst, err = resolveBurst(c.burst, class.Rate); err != nil {
		return class, err
	}
	if c.perHost != nil {
		if class.PerHost, err = c.perHost.resolve(d, link, class); err != nil {
			return class, err
		}
	}
	if c.police != nil {
		if class.Police, err = c.police.resolve(d, link); err != nil {
			return class, err
		}
	}
	return class, c.resolveBucket(&class)
}

// resolveCeil refuses a ceiling in another unit than its bounds only if no
// size of packet would put it between them.
func (c *directedClass) resolveCeil(class *sched.Class, d direction, link shaper.Rate) error {
	written, err := c.ceil.in(d)
	if err != nil || !written.given {
		return err
	}
	ceil, onWire := written.value.on(link), written.value.percent != nil
	most, least := millibits(ceil, fullPacket), millibits(class.Rate, smallestPacket)
	if ceil.InPackets() == class.Rate.InPackets() {
		most, least = ceil.PerSecond(), class.Rate.PerSecond()
	}
	switch {
	case most < least:
		return written.errorf("ceil (%s) is under the %s rate of class %q (%s); raise it, lower the rate, or remove ceil to borrow nothing",
			FormatRate(ceil), d, class.Name, FormatRate(class.Rate))
	case millibits(ceil, smallestPacket) > millibits(link, 0):
		return written.errorf(`ceil (%s) is above the link's %s of %s; write "100%%" to borrow up to the link, or ceil = { upload = ..., download = ... }`,
			FormatRate(ceil), d, FormatRate(link))
	case ceil == class.Rate && (ceil != link || !onWire || !class.RateOnWire):
		return nil // A class with all of the link keeps its ceiling, and so is not paced as a constant rate.
	case class.Prefill > 0:
		return c.prefillAgainst("ceil")
	}
	class.Ceil, class.CeilOnWire = ceil, onWire
	return nil
}

func (c *directedClass) resolveBucket(class *sched.Class) (err error) {
	class.Bucket = defaultBucket(*class)
	blamed := c.prefill.position
	if c.bucket.given {
		blamed = c.bucket.position
		if class.Bucket, err = sizeAt(c.bucket, fillRate(*class)); err != nil {
			return err
		}
	}
	if class.Prefill == 0 {
		return nil
	}
	reserve := sizeOrTime{time: class.Prefill}.at(fillRate(*class))
	needed := fullBytes(reserve)
	if reserve.Packets > 0 && class.Bucket.Packets == 0 {
		needed = float64(reserve.Packets) * float64(smallestPacket)
	}
	if fullBytes(class.Bucket) < needed {
		return blamed.errorf("a bucket of %s cannot hold the %s that arrive during a prefill of %s; shorten the prefill, or give bucket = %q",
			FormatSize(class.Bucket), FormatSize(reserve), FormatTime(class.Prefill), FormatTime(2*class.Prefill+defaultBucketTime))
	}
	return nil
}
