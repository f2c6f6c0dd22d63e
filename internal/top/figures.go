package top

import (
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

// unknown stands for a figure that is not measured.
const unknown = "-"

func microseconds(count int64) time.Duration { return time.Duration(count) * time.Microsecond }

// scaled spells a number in three digits at most, so that columns keep their
// width. Each unit is a thousand times the one before it.
func scaled(number float64, units ...string) string {
	for number >= 999.5 && len(units) > 1 {
		number, units = number/1000, units[1:]
	}
	decimals := 0
	if number > 0 && number < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(number, 'f', decimals, 64) + units[0]
}

func spellNumber(number float64) string { return scaled(number, "", "k", "M", "G", "T") }

func spellCount(count int64) string {
	if count < 1000 {
		return strconv.FormatInt(count, 10)
	}
	return spellNumber(float64(count))
}

func spellDelay(delay time.Duration) string {
	if delay < time.Millisecond {
		return fmt.Sprintf("%dus", delay.Microseconds())
	}
	return scaled(delay.Seconds()*1000, "ms", "s")
}

func spellPercent(fraction float64) string {
	if fraction >= 9.995 {
		return fmt.Sprintf("%.0fx", fraction)
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

func spellRate(rate control.Rate) string {
	if rate.PPS > 0 {
		return spellNumber(rate.PPS) + "pps"
	}
	return spellNumber(rate.BPS)
}

func spellEnd(end netip.AddrPort) string {
	if end.Port() == 0 {
		return end.Addr().String()
	}
	return end.String()
}
