package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

var protocolNames = names[uint8]{{"tcp", packet.TCP}, {"udp", packet.UDP}, {"icmp", packet.ICMP}}

// dscpNames follows RFC 2474 (CS), 2597 (AF), 3246 (EF), 5865 (VA) and 8622 (LE).
var dscpNames = names[uint8]{
	{"CS0", 0}, {"CS1", 8}, {"CS2", 16}, {"CS3", 24}, {"CS4", 32}, {"CS5", 40}, {"CS6", 48}, {"CS7", 56},
	{"AF11", 10}, {"AF12", 12}, {"AF13", 14}, {"AF21", 18}, {"AF22", 20}, {"AF23", 22},
	{"AF31", 26}, {"AF32", 28}, {"AF33", 30}, {"AF41", 34}, {"AF42", 36}, {"AF43", 38},
	{"EF", 46}, {"VA", 44}, {"LE", 1}, {"BE", 0}, {"DF", 0},
}

const (
	maxDSCP = 63
	ecnBits = 2 // below the DSCP in the TOS byte
)

// parseWhole reads a number from 0 to most. A leading zero does not mean octal.
func parseWhole(text string, most uint16) (number uint16, ok bool) {
	base := 10
	if digits, hexadecimal := strings.CutPrefix(strings.ToLower(text), "0x"); hexadecimal {
		text, base = digits, 16
	}
	parsed, err := strconv.ParseUint(text, base, 16)
	return uint16(parsed), err == nil && parsed <= uint64(most)
}

func parseProtocol(text string) ([]uint8, error) {
	if number, ok := parseWhole(text, math.MaxUint8); ok {
		return []uint8{uint8(number)}, nil
	}
	protocol, err := protocolNames.parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w, or a number from 0 to 255", err)
	case protocol == packet.ICMP:
		return []uint8{packet.ICMP, packet.ICMPv6}, nil
	}
	return []uint8{protocol}, nil
}

func parseDSCP(text string) (uint8, error) {
	if number, ok := parseWhole(text, math.MaxUint8); ok {
		if number > maxDSCP {
			return 0, fmt.Errorf("is above %d; if it is a whole TOS byte, write %q", maxDSCP, dscpNames.spell(uint8(number>>ecnBits)))
		}
		return uint8(number), nil
	}
	mark, err := dscpNames.parse(text)
	if err != nil {
		return 0, fmt.Errorf("is not known; use EF, VA, LE, AF11 to AF43, CS0 to CS7, or a number from 0 to %d", maxDSCP)
	}
	return mark, nil
}

func parseRange(text string) (classify.Range, error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowOK := parseWhole(strings.TrimSpace(first), math.MaxUint16)
	high, highOK := parseWhole(strings.TrimSpace(last), math.MaxUint16)
	switch {
	case !lowOK || !highOK:
		return classify.Range{}, errors.New(`is not a number from 0 to 65535 or a range; write 300, "100-200", or a list such as [300, "100-200"]`)
	case low > high:
		return classify.Range{}, fmt.Errorf(`runs backwards; write "%d-%d"`, high, low)
	}
	return classify.Range{Low: low, High: high}, nil
}

func parsePacketSizes(text string) (classify.Range, error) {
	sizes, err := parseRange(text)
	if err == nil && sizes.High < uint16(smallestPacket) {
		err = fmt.Errorf(`fits no packet, as the IP header alone has %d bytes; give the whole IP length, such as "0-300"`, smallestPacket)
	}
	return sizes, err
}

// mappedPrefixBits is the length of ::ffff:0:0/96, which holds IPv4 addresses.
const mappedPrefixBits = 96

// ParsePrefixFlag reads a flag's address or prefix as the file would. Its error is an *Error.
func ParsePrefixFlag(flag, text string) (netip.Prefix, error) {
	return readFlag(flag, text, parsePrefix)
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil && address.Zone() == "" {
		prefix, err = address.Prefix(address.BitLen())
	}
	address := prefix.Addr()
	switch {
	case err != nil:
		return prefix, errors.New(`is not one IP address or prefix; write it like "192.0.2.7", "192.0.2.0/24" or "2001:db8::/32", and give several one by one`)
	case address.Is4In6():
		bits := prefix.Bits() - mappedPrefixBits
		if bits < 0 { // an IPv4 length
			bits = min(prefix.Bits(), address.Unmap().BitLen())
		}
		return prefix, fmt.Errorf(`is IPv4 in IPv6 form, which no packet carries; write "%s"`, netip.PrefixFrom(address.Unmap(), bits).Masked())
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf(`could mean a network or one host; write "%s" or "%s"`, prefix.Masked(), address)
	}
	return prefix, nil
}
