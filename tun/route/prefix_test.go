package route

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func parsePrefixes(list string) (prefixes []netip.Prefix) {
	for text := range strings.FieldsSeq(list) {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
}

func TestNestedAndRepeatedPrefixesAreSteeredOnce(t *testing.T) {
	got := outermost(parsePrefixes("2001:db8::/48 10.1.0.0/16 10.0.0.9/8 11.0.0.0/8 10.0.0.0/8 10.0.0.0/9 2001:db8::/32"))
	if want := parsePrefixes("10.0.0.0/8 11.0.0.0/8 2001:db8::/32"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASampleAvoidsNarrowerRoutes(t *testing.T) {
	for _, c := range []struct{ prefix, holes, want string }{
		{"10.0.0.0/24", "10.0.0.0/8 10.0.0.0/24", "10.0.0.1"},
		{"10.0.0.0/24", "10.0.0.1/32 10.0.0.2/31 10.0.0.128/25", "10.0.0.4"},
		{"10.0.0.7/32", "10.0.0.7/32", "10.0.0.7"},
		{"::/0", "::/3 ::1/128", "2000::"},
		{"0.0.0.0/0", "0.0.0.0/1 128.0.0.0/1", "invalid IP"},
	} {
		if got := sampleAddress(netip.MustParsePrefix(c.prefix), sortPrefixes(parsePrefixes(c.holes))); got.String() != c.want {
			t.Errorf("%s without %s: got %s, want %s", c.prefix, c.holes, got, c.want)
		}
	}
}
