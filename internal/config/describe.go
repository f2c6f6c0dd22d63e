package config

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Describe returns the configuration for a person to read, in canonical units.
func (c *Config) Describe() string {
	var text strings.Builder
	c.describeWayIn(&text)
	fmt.Fprintf(&text, "pacing     %s\n", economyNames.spell(c.Economy))
	fmt.Fprintf(&text, "overhead   %s\n", describeOverhead(cmp.Or(c.Upload, c.Download).Schedule.Overhead))
	if len(c.Reflectors) > 0 {
		fmt.Fprintf(&text, "reflectors %s\n", spellAll(c.Reflectors, netip.Addr.String))
	}
	c.Cluster.describe(&text)
	for d, link := range [directionCount]*Link{upload: c.Upload, download: c.Download} {
		if link == nil {
			fmt.Fprintf(&text, "\n%-9s  not shaped\n", direction(d))
			continue
		}
		fmt.Fprintf(&text, "\n%-9s  %s\n", direction(d), link.describeRate())
		if link.Note != "" {
			fmt.Fprintf(&text, "%-9s  %s\n", "", link.Note)
		}
		for i, class := range link.Schedule.Classes {
			explanation{class, &link.Schedule, &text}.write(link.Rules[i])
		}
	}
	fmt.Fprintf(&text, "\nDelays are for %d-byte packets (%d-byte payloads with udp-payload) at the reserved rate.\n", fullPacket, streamPayload)
	return text.String()
}

func (c *Config) describeWayIn(text *strings.Builder) {
	if len(c.Routes) > 0 {
		fmt.Fprintf(text, "routes     %s\n", spellAll(c.Routes, netip.Prefix.String))
		return
	}
	exempt := mapped(c.Exempt, netip.Prefix.String)
	if c.ExemptLAN {
		exempt = slices.Insert(exempt, 0, exemptLAN)
	}
	fmt.Fprintf(text, "interface  %s\n", cmp.Or(c.Interface, `none ("weir run" needs one, or routes)`))
	fmt.Fprintf(text, "exempt     %s\n", cmp.Or(strings.Join(exempt, ", "), "nothing"))
	fmt.Fprintf(text, "hooks      %s\n", clsactNames.spell(c.Clsact))
}

// FormatTime spells a time to two decimals.
func FormatTime(d time.Duration) string { return formatSeconds(d.Seconds()) }

func formatSeconds(seconds float64) string {
	number, unit := seconds, "s"
	switch {
	case seconds < 1e-3:
		number, unit = number*1e6, "us"
	case seconds < 1:
		number, unit = number*1e3, "ms"
	}
	return decimal(math.Round(number*100)/100) + unit
}

func spellAll[T any](values []T, spell func(T) string) string {
	return strings.Join(mapped(values, spell), ", ")
}

func mapped[T any](values []T, spell func(T) string) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = spell(v)
	}
	return words
}
