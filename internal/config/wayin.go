package config

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir-shaper/weir/internal/plain"
)

// maxInterfaceBytes is IFNAMSIZ less the closing zero.
const maxInterfaceBytes = 15

// parseInterface refuses what cannot name an interface, since the daemon would
// wait for it for ever.
func parseInterface(text string) (string, error) {
	const fix = `give one name as "ip link" shows it, such as "eth0"`
	switch text = inASCII(text); {
	case strings.Contains(text, "@"):
		return "", errors.New(`includes the parent that "ip link" prints; give only the part before the @`)
	case len(text) > maxInterfaceBytes:
		return "", fmt.Errorf("is longer than the %d bytes that an interface's name can have; %s", maxInterfaceBytes, fix)
	case text == "" || text == "." || text == ".." || strings.ContainsAny(text, "/:%, ") || strings.ContainsFunc(text, plain.Unfit):
		return "", errors.New("is not the name of an interface; " + fix)
	}
	return text, nil
}

// exemptLAN is the word for the interface's own prefixes.
const exemptLAN = "lan"

// parseExemption returns the zero prefix for exemptLAN.
func parseExemption(text string) (netip.Prefix, error) {
	if strings.EqualFold(text, exemptLAN) {
		return netip.Prefix{}, nil
	}
	prefix, err := parsePrefix(text)
	if err != nil && !prefix.IsValid() {
		err = fmt.Errorf("%w; or write %q for the interface's own", err, exemptLAN)
	}
	return prefix, err
}

// checkWayIn refuses what routes cannot do.
func (s *settings) checkWayIn() error {
	switch {
	case !s.routes.given:
		return nil
	case s.attachTo.given:
		return s.routes.errorf("interface and routes are two ways to bring traffic in; keep one (interface shapes all that crosses it, in both directions)")
	case s.rates[download].given:
		return s.rates[download].errorf("routes shape only upload; remove download, or use interface instead of routes")
	case s.exempt.given:
		return s.exempt.errorf("exempt works only with interface; remove it and narrow the routes, or use interface instead of routes")
	}
	return nil
}

func (s *settings) resolveWayIn() *Config {
	exempt := sortedOnce(s.exempt.value)
	lan := len(exempt) > 0 && !exempt[0].IsValid() // the zero prefix sorts first
	if lan {
		exempt = exempt[1:]
	}
	return &Config{Interface: s.attachTo.value, Routes: sortedOnce(s.routes.value), Exempt: exempt, ExemptLAN: lan, Clsact: s.clsact}
}

func sortedOnce(prefixes []netip.Prefix) []netip.Prefix {
	return slices.Compact(slices.SortedFunc(slices.Values(prefixes), netip.Prefix.Compare))
}
