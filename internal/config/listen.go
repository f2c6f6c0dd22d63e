package config

import (
	"errors"
	"net/netip"
	"strings"
)

// parseListenAddress takes no host name but localhost, so that starting never
// waits for a resolver.
func parseListenAddress(text string) (string, error) {
	if host, port, _ := strings.Cut(text, ":"); strings.EqualFold(host, "localhost") {
		text = "127.0.0.1:" + port
	} else if host == "" {
		text = "[::]:" + port
	}
	address, err := netip.ParseAddrPort(text)
	if err != nil || address.Port() == 0 {
		return "", errors.New(`is not an address and a port; write "127.0.0.1:9477" for this machine alone, or ":9477" for anyone who can reach it`)
	}
	return address.String(), nil
}
