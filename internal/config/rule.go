package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
)

func (c *classSettings) readRules(v *value) error {
	tables, err := v.list()
	if err != nil {
		return err
	}
	for _, table := range tables {
		var rule classify.Rule
		if err := ruleSection.read(&rule, table); err != nil {
			return err
		}
		if err := checkRule(rule, table); err != nil {
			return err
		}
		c.rules = append(c.rules, rule)
	}
	return nil
}

// checkRule refuses a rule that would fit every packet, or has a part that
// can fit none.
func checkRule(rule classify.Rule, table *value) error {
	if len(table.items) == 0 {
		return table.errorf("this rule is empty, so it would fit everything; give it a key, or remove match to take all other traffic")
	}
	if len(rule.Ports)+len(rule.LocalPorts)+len(rule.RemotePorts) > 0 {
		for _, protocol := range rule.Protocols {
			if !packet.HasPorts(protocol) {
				return table.errorf("this rule asks for a port, but proto %s has none; give that protocol a rule of its own, without ports", protocolNames.spell(protocol))
			}
		}
	}
	if len(rule.Calls) > 0 && !slices.Contains(rule.Calls, call.None) && len(rule.Protocols) > 0 && !slices.Contains(rule.Protocols, packet.UDP) {
		return table.errorf("no packet fits this rule, as calls are recognised only in UDP; remove proto or call")
	}
	if rule.NeedsOwner() && slices.ContainsFunc(rule.Protocols, func(p uint8) bool { return p != packet.TCP && p != packet.UDP }) {
		return table.errorf("app, user and unit are known only for TCP and UDP; give other protocols a rule of their own")
	}
	if families(rule.Local)&families(rule.Remote) == 0 {
		return table.errorf("no packet fits this rule, as one of local and remote is IPv4 and the other IPv6; write a rule for each family")
	}
	return nil
}

var callNames = names[call.Kind]{{"audio", call.Audio}, {"video", call.Video}, {"signalling", call.Signalling}, {"none", call.None}}

func parseCallKinds(text string) ([]call.Kind, error) {
	if strings.EqualFold(text, "any") {
		return []call.Kind{call.Audio, call.Video, call.Signalling}, nil
	}
	kind, err := callNames.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w, or any for the first three", err)
	}
	return []call.Kind{kind}, nil
}

type familySet uint8

const (
	ipv4 familySet = 1 << iota
	ipv6
)

// families returns the address families that a rule's prefixes let through.
func families(prefixes []netip.Prefix) (set familySet) {
	if len(prefixes) == 0 {
		return ipv4 | ipv6
	}
	for _, prefix := range prefixes {
		if prefix.Addr().Is4() {
			set |= ipv4
		} else {
			set |= ipv6
		}
	}
	return set
}
