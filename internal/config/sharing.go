package config

import (
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

type queueKind uint8

const (
	fifoQueue queueKind = iota
	fairQueue
	callsQueue
)

// checkCombination refuses keys of a class that work against each other.
func (c *classSettings) checkCombination() error {
	switch {
	case c.queue.value == fairQueue && c.overflow.given:
		return c.overflow.errorf(`a fair queue always drops the oldest packet of its longest queue; remove overflow, or queue = "fair"`)
	case c.perHost != nil && c.overflow.value == shaper.DropFrame:
		return c.overflow.errorf(`the buckets of per_host do not follow frames; remove per_host, or use "drop-newest" or "drop-oldest"`)
	case c.perHost != nil && c.queue.value == callsQueue:
		return c.queue.errorf(`a calls queue shares by flow and age, not by host; remove per_host, or limit each host with police = { per = "local", ... }`)
	case c.maxBucket.given && fullBytes(c.minBucket.value) > fullBytes(c.maxBucket.value):
		return c.minBucket.errorf("min_bucket is above max_bucket (%s); lower it, or raise max_bucket", FormatSize(c.maxBucket.value))
	}
	var rival string
	switch {
	case c.prefill.value == 0:
		return nil
	case c.burst.value != sizeOrTime{}:
		rival = "burst"
	case c.queue.value != fifoQueue:
		rival = "queue = " + quote(queueNames.spell(c.queue.value))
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
		Overflow: c.overflow.value, Priority: c.priority, Prefill: c.prefill.value,
		Fair: c.queue.value == fairQueue, Calls: c.queue.value == callsQueue,
	}
}

func (c *directedClass) resolve(d direction, link sched.Config) (sched.Class, error) {
	class := c.reservation(link.Rate)
	class.Limit = c.clusterRate.fallback[d]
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
	blamed, size := c.prefill.position, located[sizeOrTime]{value: sizeOrTime{size: defaultBucket(*class)}}
	if c.bucket.given {
		blamed, size = c.bucket.position, c.bucket
	}
	if c.maxBucket.given && fullBytes(size.value.at(fillRate(*class))) > fullBytes(c.maxBucket.value) {
		blamed, size.value = c.maxBucket.position, sizeOrTime{size: c.maxBucket.value}
	}
	if class.Bucket, err = sizeAt(size, fillRate(*class)); err != nil {
		return err
	}
	class.Bucket = larger(class.Bucket, c.minBucket.value)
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
