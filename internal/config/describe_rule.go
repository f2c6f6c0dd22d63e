package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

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
		{"app", spellAll(rule.Apps, strconv.Quote)},
		{"user", spellAll(rule.Users, spellUser)},
		{"unit", spellAll(rule.Units, strconv.Quote)},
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
