package config

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir-shaper/weir/shaper"
)

const sizeExamples = `"64kB", "20packets" or "50ms"`

var timeUnits = map[string]time.Duration{
	"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, // micro sign and mu
	"ms": time.Millisecond, "msec": time.Millisecond,
	"s": time.Second, "sec": time.Second,
}

var errBucketTooLarge = fmt.Errorf("is more than one bucket may hold; give %s or %s at most",
	FormatSize(shaper.Size{Bytes: maxBucket}), FormatSize(shaper.Size{Packets: int64(maxBucket / fullPacket)}))

// sizeOrTime is a size, or the time that it takes at a rate not yet known.
type sizeOrTime struct {
	size shaper.Size
	time time.Duration
}

// at returns the size at a rate, which is never zero.
func (s sizeOrTime) at(rate shaper.Rate) shaper.Size {
	switch {
	case s.time == 0:
		return s.size
	case rate.InPackets():
		return shaper.Size{Packets: max(rate.Over(s.time).Packets, 1)}
	}
	return shaper.Size{Bytes: max(rate.Over(s.time).Bytes, 1)}
}

// fullBytes returns what a size holds when every packet is a full one.
func fullBytes(size shaper.Size) float64 {
	return float64(size.Bytes) + float64(size.Packets)*float64(fullPacket)
}

// FormatSize spells a size in the canonical way, which parses back to it.
func FormatSize(size shaper.Size) string {
	if size.Packets > 0 {
		return fmt.Sprintf("%dpackets", size.Packets)
	}
	return withPrefix(float64(size.Bytes)) + "B"
}

func parseSize(text string) (sizeOrTime, error) {
	q, err := parseQuantity(text, sizeExamples)
	if err != nil {
		return sizeOrTime{}, err
	}
	if q.exact().Sign() == 0 {
		return sizeOrTime{}, errNotPositive
	}
	unit, isTime := timeUnits[strings.ToLower(q.unit)]
	if !isTime {
		size, err := q.size()
		return sizeOrTime{size: size}, err
	}
	nanoseconds := math.Ceil(q.times(float64(unit)))
	if nanoseconds > float64(maxBucketTime) {
		return sizeOrTime{}, fmt.Errorf("is too long; give %.0fs at most", maxBucketTime.Seconds())
	}
	return sizeOrTime{time: time.Duration(nanoseconds)}, nil
}

func parseFixedSize(text string) (shaper.Size, error) {
	parsed, err := parseSize(text)
	if parsed.time > 0 {
		err = errors.New(`is a time, which would follow the rate; write it like "64kB" or "20packets"`)
	}
	return parsed.size, err
}

func parseTime(text string) (time.Duration, error) {
	const examples = `"200ms" or "1s"`
	q, err := parseQuantity(text, examples)
	if err != nil {
		return 0, err
	}
	if _, isTime := timeUnits[strings.ToLower(q.unit)]; !isTime {
		return 0, errors.New("has no unit of time (us, ms or s); write it like " + examples)
	}
	parsed, err := parseSize(text)
	return parsed.time, err
}

// orZero lets a parser also take zero, with any unit or none.
func orZero[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (zero T, err error) {
		if q, err := parseQuantity(text, ""); err == nil && q.exact().Sign() == 0 {
			return zero, nil
		}
		return parse(text)
	}
}

func (q quantity) size() (shaper.Size, error) {
	prefix, factor, base := q.splitUnit()
	switch lower := strings.ToLower(base); {
	case q.unit == "":
		return shaper.Size{}, fmt.Errorf(`has no unit, so it could be bytes, packets or time; write "%[1]sB", "%[1]spackets" or "%[1]sms"`, q.number)
	case base == "B" || lower == "byte" || lower == "bytes":
		return sizeInBytes(q.times(factor))
	case lower == "packet" || lower == "packets" || lower == "pkt" || lower == "pkts":
		return sizeInPackets(q.times(factor))
	case base == "" || lower == "b" || lower == "bit" || lower == "bits":
		return shaper.Size{}, fmt.Errorf(`could be bytes or bits; write "%s%sB" for bytes, or "%sB" for that many bits`,
			q.number, prefix, withPrefix(q.times(factor/8)))
	}
	return shaper.Size{}, fmt.Errorf("has no known unit of size; write it like %s", sizeExamples)
}

func sizeInBytes(bytes float64) (shaper.Size, error) {
	switch {
	case bytes > float64(maxBucket):
		return shaper.Size{}, errBucketTooLarge
	case bytes < 1000 && bytes != math.Trunc(bytes): // "1.500B" may mean 1500
		return shaper.Size{}, errors.New("is not a whole number of bytes; write it without a decimal point")
	}
	return shaper.Size{Bytes: shaper.Bytes(math.Round(bytes))}, nil
}

func sizeInPackets(packets float64) (shaper.Size, error) {
	switch {
	case packets*float64(fullPacket) > float64(maxBucket):
		return shaper.Size{}, errBucketTooLarge
	case packets != math.Trunc(packets):
		return shaper.Size{}, errors.New("is not a whole number of packets; write it without a decimal point")
	}
	return shaper.Size{Packets: int64(packets)}, nil
}
