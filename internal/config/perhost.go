package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const ipv4Bits, ipv6Bits = 32, 128

var remoteNames = names[bool]{{"local", false}, {"remote", true}}

// perHostSettings is a per_host table as written.
type perHostSettings struct {
	remote           bool
	rate             directed[rateOrShare]
	bucket           directed[sizeOrTime]
	burst            located[sizeOrTime]
	prefix4, prefix6 int
}

var perHostSection = section[perHostSettings]{example: `per_host = { key = "local", rate = "5mbit" }`, fields: []field[perHostSettings]{
	{
		Key{"key", "", "SIDE", "Whose addresses get a bucket each: local (the default) or remote."},
		func(h *perHostSettings, v *value) error { return readOne(&h.remote, v, remoteNames.parse) },
	},
	{
		Key{"rate", "", "RATE", "The leak rate of each host. Required."},
		func(h *perHostSettings, v *value) error { return h.rate.read(v, parseRate) },
	},
	{
		Key{"bucket", "", "SIZE", "How much of each host may wait."},
		func(h *perHostSettings, v *value) error { return h.bucket.read(v, parseSize) },
	},
	{
		Key{"burst", "", "SIZE", "Credit that each host may save while idle. The default is 0."},
		func(h *perHostSettings, v *value) error { return h.burst.read(v, orZero(parseSize)) },
	},
	{
		Key{"prefix4", "", "LENGTH", "IPv4 addresses that agree in so many bits are one host. The default is 32."},
		func(h *perHostSettings, v *value) error { return readOne(&h.prefix4, v, prefixLengthTo(ipv4Bits)) },
	},
	{
		Key{"prefix6", "", "LENGTH", "The same for IPv6. The default is 128."},
		func(h *perHostSettings, v *value) error { return readOne(&h.prefix6, v, prefixLengthTo(ipv6Bits)) },
	},
}}

func (c *classSettings) readPerHost(v *value) error {
	c.perHost = &perHostSettings{prefix4: ipv4Bits, prefix6: ipv6Bits}
	if err := perHostSection.read(c.perHost, v.qualified()); err != nil {
		return err
	}
	if c.perHost.rate.written == nil {
		return v.errorf("per_host has no rate; write it like %s", perHostSection.example)
	}
	return nil
}

func prefixLengthTo(most uint16) func(string) (int, error) {
	return func(text string) (int, error) {
		length, ok := parseWhole(strings.TrimPrefix(text, "/"), most)
		if !ok {
			return 0, fmt.Errorf("is not a prefix length; use a whole number from 0 to %d", most)
		}
		return int(length), nil
	}
}

func (h *perHostSettings) resolve(d direction, link sched.Config, class sched.Class) (*shaper.PerHost, error) {
	rate, err := limiterRate(&h.rate, d, link)
	if err != nil {
		return nil, err
	}
	host := &shaper.PerHost{Remote: h.remote, Prefix4: h.prefix4, Prefix6: h.prefix6, Rate: rate}
	if host.Burst, err = resolveBurst(h.burst, rate); err != nil {
		return nil, err
	}
	bucket, err := h.bucket.in(d)
	switch {
	case err != nil:
	case bucket.given:
		host.Bucket, err = sizeAt(bucket, rate)
	case class.Fair:
		host.Bucket = larger(boundedSize(rate, fairBucketTime, minFairHostBucket, maxDefaultBucket), host.Burst)
	default:
		host.Bucket = larger(boundedSize(rate, defaultBucketTime, minDefaultBucket, maxDefaultBucket), host.Burst)
	}
	return host, err
}

// limiterRate returns the rate of a host or a policer. These count IP bytes,
// so a share becomes what it carries in full packets.
func limiterRate(setting *directed[rateOrShare], d direction, link sched.Config) (shaper.Rate, error) {
	written, err := setting.in(d)
	if err != nil || written.value.percent == nil {
		return written.value.rate, err
	}
	share := written.value.on(link.Rate).PerSecond()
	rate := shaper.BitsPerSecond(math.Floor(share * float64(fullPacket) / float64(link.Overhead.OnWire(fullPacket))))
	return rate, checkShare(written, rate, link.Rate)
}
