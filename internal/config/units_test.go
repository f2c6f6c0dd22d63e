package config

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func wantMentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("accepted; want an error that mentions %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not mention %q", err, part)
		}
	}
}

func TestRatesMeanWhatTheirUnitSays(t *testing.T) {
	bits, packets := shaper.BitsPerSecond, shaper.PacketsPerSecond
	for text, want := range map[string]shaper.Rate{
		"64kbit": bits(64e3), "1.5 Mbit/s": bits(1.5e6), "20Mbps": bits(20e6), "20 Mb/s": bits(20e6),
		"20M": bits(20e6), "20m": bits(20e6), "20MBIT": bits(20e6), "64Kbps": bits(64e3), ".5gbit": bits(5e8),
		"2MB/s": bits(16e6), "100B/s": bits(800), "1KiB/s": bits(8192), "1 Mbyte/s": bits(8e6),
		"100pps": packets(100), "1.5 kPPS": packets(1500), "0.5pps": packets(0.5),
	} {
		if got, err := parseRate(text); err != nil || got.rate != want {
			t.Errorf("%q is %s, %v; want %s", text, FormatRate(got.rate), err, FormatRate(want))
		}
	}
}

func TestDoubtfulRatesAreRefusedWithTheirReadings(t *testing.T) {
	megabits := []string{`"20mbit"`, `"20MB/s"`, "160mbit"}
	for text, mentions := range map[string][]string{
		"20mbps": megabits, "20MBPS": megabits, "20 mb/s": megabits, "20MB/S": megabits, "20MB": megabits,
		"64kbps": {`"64kbit"`, `"64kB/s"`}, "20": {`"20bit"`, `"20B/s"`}, "1,5mbit": {`"1.5mbit"`, `"15mbit"`},
		"0mbit": {"above zero"}, "-1mbit": {"above zero"}, "101%": {"100%"}, "2tbit": {"1tbit"},
		"0.1bit": {"1bit"}, "50ms": {"unit"}, "NaN": {"number"}, "": {"number"}, "1 000kbit": {"number"},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := parseRate(text)
			wantMentions(t, err, mentions...)
		})
	}
}

func TestSizesMeanWhatTheirUnitSays(t *testing.T) {
	for text, want := range map[string]shaper.Size{
		"1500B": {Bytes: 1500}, "64kB": {Bytes: 64000}, "64 KB": {Bytes: 64000}, "64KiB": {Bytes: 65536},
		"1GB": {Bytes: 1e9}, "20packets": {Packets: 20}, "1 Packet": {Packets: 1},
		"50ms": {Bytes: 50000}, "50 MS": {Bytes: 50000}, "1.5s": {Bytes: 1.5e6}, "500µs": {Bytes: 500},
	} {
		got, err := parseSize(text)
		if size := got.at(shaper.BitsPerSecond(8e6)); err != nil || size != want {
			t.Errorf("%q at 1 MB/s is %+v, %v; want %+v", text, size, err, want)
		}
	}
}

func TestDoubtfulSizesAreRefusedWithTheirReadings(t *testing.T) {
	for text, mentions := range map[string][]string{
		"64kb": {`"64kB"`, `"8kB"`}, "64k": {`"64kB"`}, "40": {`"40B"`, `"40packets"`}, "1.500B": {"whole"},
		"2.5packets": {"whole"}, "1.1GB": {"1GB"}, "700000packets": {"666666packets"}, "0ms": {"above zero"}, "4000s": {"3600s"},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := parseSize(text)
			wantMentions(t, err, mentions...)
		})
	}
}

func TestCanonicalSpellingParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		perSecond := float64(rapid.Int64Range(1000, 1e15).Draw(t, "thousandths")) / 1000
		for _, rate := range []shaper.Rate{shaper.BitsPerSecond(perSecond), shaper.PacketsPerSecond(perSecond)} {
			if got, err := parseRate(FormatRate(rate)); err != nil || got.rate != rate {
				t.Fatalf("%s is %v, %v; want %v", FormatRate(rate), got.rate, err, rate)
			}
		}
		for _, size := range []shaper.Size{
			{Bytes: shaper.Bytes(rapid.Int64Range(1, 1e9).Draw(t, "bytes"))},
			{Packets: rapid.Int64Range(1, 666666).Draw(t, "packets")},
		} {
			if got, err := parseSize(FormatSize(size)); err != nil || got.size != size {
				t.Fatalf("%s is %v, %v; want %v", FormatSize(size), got.size, err, size)
			}
		}
	})
}
