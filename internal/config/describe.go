package config

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

// Describe returns the configuration for a person to read, in canonical units.
func (c *Config) Describe() string {
	var text strings.Builder
	c.describeWayIn(&text)
	fmt.Fprintf(&text, "pacing     %s\n", economyNames.spell(c.Economy))
	fmt.Fprintf(&text, "overhead   %s\n", describeOverhead(cmp.Or(c.Upload, c.Download).Schedule.Overhead))
	for d, link := range [directionCount]*Link{upload: c.Upload, download: c.Download} {
		if link == nil {
			fmt.Fprintf(&text, "\n%-9s  not shaped\n", direction(d))
			continue
		}
		fmt.Fprintf(&text, "\n%-9s  %s\n", direction(d), FormatRate(link.Schedule.Rate))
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

// SummarizeRule spells a rule as "weir check" does, but cut to fit a line.
func SummarizeRule(rule classify.Rule) string {
	const longest = 100
	text := describeRule(rule)
	if len(text) > longest {
		return text[:strings.LastIndexByte(text[:longest], ' ')] + " ..."
	}
	return text
}

func describeRule(rule classify.Rule) string {
	var parts []string
	for _, part := range [][2]string{
		{"call", spellAll(rule.Calls, callNames.spell)},
		{"proto", spellProtocols(rule.Protocols)},
		{"local", spellAll(rule.Local, netip.Prefix.String)},
		{"remote", spellAll(rule.Remote, netip.Prefix.String)},
		{"local_port", spellAll(rule.LocalPorts, spellRange)},
		{"remote_port", spellAll(rule.RemotePorts, spellRange)},
		{"port", spellAll(rule.Ports, spellRange)},
		{"dscp", spellAll(rule.DSCPs, dscpNames.spell)},
		{"upload_dscp", spellAll(rule.UploadDSCPs, dscpNames.spell)},
		{"size", spellAll(rule.Sizes, spellRange)},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, " and ")
}

// spellProtocols keeps the word icmp for both families together.
func spellProtocols(protocols []uint8) string {
	bothICMP := slices.Contains(protocols, packet.ICMP) && slices.Contains(protocols, packet.ICMPv6)
	var words []string
	for _, protocol := range protocols {
		switch {
		case protocol == packet.ICMP && !bothICMP:
			words = append(words, fmt.Sprint(protocol))
		case protocol != packet.ICMPv6 || !bothICMP:
			words = append(words, protocolNames.spell(protocol))
		}
	}
	return strings.Join(words, ", ")
}

func spellRange(r classify.Range) string {
	if r.Low == r.High {
		return fmt.Sprint(r.Low)
	}
	return fmt.Sprintf("%d-%d", r.Low, r.High)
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
