package config

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	defaultClassName  = "default"
	minDefaultPercent = 2

	defaultBucketTime              = 50 * time.Millisecond
	minDefaultBucket               = 2 * fullPacket
	maxDefaultBucket  shaper.Bytes = 32e6
)

func (s *settings) resolve() (*Config, error) {
	if !s.upload.given {
		return nil, s.errorf(`the link's rate is missing; give --upload 20mbit, or upload = "20mbit" at the top of the file`)
	}
	upload, err := resolveLink(s.upload.value, s.classes)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(s.routes, netip.Prefix.Compare)
	return &Config{Routes: slices.Compact(s.routes), Economy: s.economy, Upload: upload}, nil
}

func resolveLink(rate shaper.Rate, classes []classSettings) (*Link, error) {
	if err := checkReservations(rate, classes); err != nil {
		return nil, err
	}
	if len(classes) == 0 || !classes[len(classes)-1].takesAll() {
		added, err := defaultClass(rate, classes)
		if err != nil {
			return nil, err
		}
		classes = append(slices.Clip(classes), added)
	}

	link := &Link{Schedule: sched.Config{Rate: rate}}
	var allBuckets float64
	for _, written := range classes {
		class, err := written.resolve(rate)
		if err != nil {
			return nil, err
		}
		if allBuckets += fullBytes(class.Bucket); allBuckets > float64(maxAllBuckets) {
			return nil, written.errorf("class %q brings the buckets to %sB in all, and the limit is %sB; make some smaller",
				class.Name, withPrefix(allBuckets), withPrefix(float64(maxAllBuckets)))
		}
		link.Schedule.Classes = append(link.Schedule.Classes, class)
		link.Rules = append(link.Rules, written.rules)
	}
	return link, nil
}

// checkReservations blames the first class that does not fit the link, with
// rates in packets at their cheapest.
func checkReservations(link shaper.Rate, classes []classSettings) error {
	left := millibits(link, 0)
	for _, class := range classes {
		rate := class.rate.value.on(link)
		needed := millibits(rate, smallestPacket)
		if !rate.InPackets() && rate.PerSecond() < minBitsPerSecond {
			return class.rate.errorf("this share of %s is less than %s; give a larger one", FormatRate(link), formatBits(minBitsPerSecond))
		}
		if needed > left {
			cost := formatBits(needed / 1000)
			if rate.InPackets() {
				cost += " even in the smallest packets"
			}
			return class.rate.errorf("the rates add up to more than the link's %s: class %q needs %s, and %s is left; lower a class's rate, or raise the link's",
				FormatRate(link), class.name.value, cost, formatBits(left/1000))
		}
		left -= needed
	}
	return nil
}

// defaultClass returns the class for all other traffic, with the rate that is
// not reserved. Rates in packets count as full packets, but as that is a
// guess, they never cause a refusal.
func defaultClass(link shaper.Rate, classes []classSettings) (classSettings, error) {
	least := millibits(link, 0) * minDefaultPercent / 100
	leftAtBest, leftAtWorst := millibits(link, 0), millibits(link, 0)
	added := classSettings{priority: defaultPriority}
	for _, class := range classes {
		if strings.EqualFold(class.name.value, defaultClassName) {
			return added, class.name.errorf("%q is the name of the class that is added for all other traffic; rename this one, or end the file with a class that has no match", defaultClassName)
		}
		rate := class.rate.value.on(link)
		leftAtWorst -= millibits(rate, fullPacket)
		if leftAtBest -= millibits(rate, 0); leftAtBest < least {
			return added, class.rate.errorf("class %q leaves %s for all other traffic, which needs %d%% of the link (%s); lower a class's rate, or end the file with a class that has no match",
				class.name.value, formatBits(leftAtBest/1000), minDefaultPercent, formatBits(least/1000))
		}
		added.position = class.position
	}
	added.name.value = defaultClassName
	added.rate.value.rate = shaper.BitsPerSecond(max(leftAtWorst, least) / 1000)
	return added, nil
}

func (c *classSettings) resolve(link shaper.Rate) (sched.Class, error) {
	rate := c.rate.value.on(link)
	bucket := defaultBucket(rate)
	if c.bucket.given {
		bucket = c.bucket.value.at(rate)
	}
	if fullBytes(bucket) > float64(maxBucket) {
		return sched.Class{}, c.bucket.errorf("this time at %s makes %s, which %v", FormatRate(rate), FormatSize(bucket), errBucketTooLarge)
	}
	return sched.Class{Name: c.name.value, Rate: rate, Bucket: bucket, Overflow: c.overflow, Priority: c.priority}, nil
}

func defaultBucket(rate shaper.Rate) shaper.Size {
	size := rate.Over(defaultBucketTime)
	if rate.InPackets() {
		return shaper.Size{Packets: min(max(size.Packets, int64(minDefaultBucket/fullPacket)), int64(maxDefaultBucket/fullPacket))}
	}
	return shaper.Size{Bytes: min(max(size.Bytes, minDefaultBucket), maxDefaultBucket)}
}
