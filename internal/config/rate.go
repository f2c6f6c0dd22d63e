package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/weir-shaper/weir/shaper"
)

const rateExamples = `"64kbit", "20mbit" or "2MB/s"`

// rateOrShare is a rate, or a share of the link's.
type rateOrShare struct {
	rate    shaper.Rate
	percent *big.Rat // nil unless it is a share
}

// on returns the rate on a link. A share is rounded down, so that shares that
// add up to 100% always fit.
func (r rateOrShare) on(link shaper.Rate) shaper.Rate {
	if r.percent == nil {
		return r.rate
	}
	share := new(big.Rat).Mul(r.percent, big.NewRat(int64(millibits(link, 0)), 100))
	roundedDown := new(big.Int).Quo(share.Num(), share.Denom())
	return shaper.BitsPerSecond(float64(roundedDown.Int64()) / 1000)
}

// millibits returns thousandths of a bit a second, in which rates add up
// exactly. A rate in packets is taken to send packets of the given size.
func millibits(rate shaper.Rate, packet shaper.Bytes) float64 {
	thousandths := math.Round(rate.PerSecond() * 1000)
	if rate.InPackets() {
		return thousandths * float64(packet) * 8
	}
	return thousandths
}

// FormatRate spells a rate in the canonical way, which parses back to it.
func FormatRate(rate shaper.Rate) string {
	if rate.InPackets() {
		return decimal(rate.PerSecond()) + "pps"
	}
	return formatBits(rate.PerSecond())
}

func formatBits(perSecond float64) string { return strings.ToLower(withPrefix(perSecond)) + "bit" }

func parseLinkRate(text string) (shaper.Rate, error) {
	parsed, err := parseRate(text)
	switch {
	case err != nil:
	case parsed.percent != nil || parsed.rate.InPackets():
		err = fmt.Errorf("is not in bits or bytes a second, as a link's rate must be; write it like %s", rateExamples)
	case parsed.rate.PerSecond() < minLinkBitsPerSecond:
		err = fmt.Errorf("is too slow for a link; give %s or more", formatBits(minLinkBitsPerSecond))
	}
	return parsed.rate, err
}

func parseRate(text string) (rateOrShare, error) {
	q, err := parseQuantity(text, rateExamples)
	switch {
	case err != nil:
		return rateOrShare{}, err
	case q.exact().Sign() == 0:
		return rateOrShare{}, errNotPositive
	case q.unit != "%":
		rate, err := q.rate()
		return rateOrShare{rate: rate}, err
	case q.times(1) > 100:
		return rateOrShare{}, errors.New("is more than the whole link; give 100% at most")
	}
	return rateOrShare{percent: q.exact()}, nil
}

func (q quantity) rate() (shaper.Rate, error) {
	if q.unit == "" {
		return shaper.Rate{}, fmt.Errorf(`has no unit, so it could be bits or bytes a second; write "%[1]sbit" or "%[1]sB/s", or with a multiplier "%[1]skbit" or "%[1]smbit"`, q.number)
	}
	prefix, factor, base := q.splitUnit()
	switch strings.ToLower(base) {
	case "", "bit", "bits", "bit/s", "bits/s", "bit/sec", "bits/sec":
		return boundedRate(q.times(factor), minBitsPerSecond, shaper.BitsPerSecond)
	case "byte/s", "bytes/s", "byte/sec", "bytes/sec":
		return boundedRate(q.times(factor*8), minBitsPerSecond, shaper.BitsPerSecond)
	case "pps", "packet/s", "packets/s":
		return boundedRate(q.times(factor), minPacketsPerSecond, shaper.PacketsPerSecond)
	case "bps", "b/s", "b/sec":
		// Only a unit in mixed case shows that its b or B was chosen.
		if q.unit == strings.ToLower(q.unit) || q.unit == strings.ToUpper(q.unit) {
			break
		}
		if base[0] == 'B' {
			factor *= 8
		}
		return boundedRate(q.times(factor), minBitsPerSecond, shaper.BitsPerSecond)
	case "b":
	default:
		return shaper.Rate{}, fmt.Errorf(`has no known unit of rate; write it like %s (a class may also have "100pps" or "10%%")`, rateExamples)
	}
	return shaper.Rate{}, fmt.Errorf(`could be bits or bytes a second; write "%s%sbit" for bits, or "%[1]s%[3]sB/s" for bytes (%s)`,
		q.number, strings.ToLower(prefix), prefix, formatBits(q.times(factor*8)))
}

func boundedRate(perSecond, least float64, inUnit func(float64) shaper.Rate) (shaper.Rate, error) {
	if perSecond < least || perSecond > shaper.MaxPerSecond {
		return shaper.Rate{}, fmt.Errorf("is out of range; give from %s to %s", FormatRate(inUnit(least)), FormatRate(inUnit(shaper.MaxPerSecond)))
	}
	return inUnit(perSecond), nil
}
