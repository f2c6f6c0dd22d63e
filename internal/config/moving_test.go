package config

import (
	"math"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/shaper"
)

const movingUpload = "upload = { min = '2mbit', max = '30mbit' }\nreflectors = ['192.0.2.1']\n"

func TestSharesFollowAMovingLinkAndAbsoluteRatesStay(t *testing.T) {
	link := mustLoad(t, fileWith(t, movingUpload+
		classWith("name = 'fixed'", "rate = '1mbit'", "ceil = '10mbit'", "match = [{ port = 1 }]")+
		classWith("name = 'share'", "rate = '10%'", "match = [{ port = 2 }]"))).Upload
	if link.Schedule.Rate != shaper.BitsPerSecond(2e6) {
		t.Errorf("the link starts at %v", link.Schedule.Rate)
	}
	for wanted := 1e6; wanted < 40e6; wanted *= 1.07 {
		schedule := link.Moving.At(wanted)
		rate, bounded := schedule.Rate.PerSecond(), min(max(wanted, 2e6), 30e6)
		var sum float64
		for _, class := range schedule.Classes {
			sum += class.Rate.PerSecond()
		}
		fixed, share := schedule.Classes[0], schedule.Classes[1]
		switch {
		case rate > bounded*1.0001 || rate < bounded*0.99 || link.Moving.At(rate).Rate != schedule.Rate:
			t.Errorf("%g became %g", wanted, rate)
		case fixed.Rate.PerSecond() != 1e6 || fixed.Ceil.PerSecond() != min(rate, 10e6) || math.Abs(share.Rate.PerSecond()-rate/10) > 1:
			t.Errorf("at %g the classes are %+v and %+v", rate, fixed, share)
		case len(schedule.Classes) != len(link.Rules) || math.Abs(sum-rate) > 1:
			t.Errorf("at %g, %d classes have %g", rate, len(schedule.Classes), sum)
		}
		if allocations := testing.AllocsPerRun(1, func() { link.Moving.At(wanted) }); allocations > 0 {
			t.Errorf("a rate that comes again allocates %g times", allocations)
		}
	}
}

func TestFlagsCanGiveAMovingLink(t *testing.T) {
	cfg := mustLoad(t, Source{Flags: map[string][]string{
		"upload": {"2mbit-30mbit"}, "download": {"50mbit"}, "reflector": {"2001:db8::1", "192.0.2.1", "192.0.2.1"},
	}})
	for _, want := range []string{"moves from 2mbit to 30mbit", "reflectors 192.0.2.1, 2001:db8::1\n", "download   50mbit\n"} {
		if !strings.Contains(cfg.Describe(), want) {
			t.Errorf("%q is not in:\n%s", want, cfg.Describe())
		}
	}
}

func TestFaultsOfAMovingLinkAreExplained(t *testing.T) {
	matching := func(keys ...string) string {
		return movingUpload + classWith(append(keys, "name = 'a'", "match = [{ port = 1 }]")...)
	}
	for _, c := range []struct {
		text    string
		line    int
		mention string
	}{
		{"upload = { min = '2mbit', max = '30mbit' }", 1, "--reflector"},
		{"upload = { min = '2mbit' }", 1, "both min and max"},
		{"upload = { min = '3mbit', max = '2mbit' }", 1, "swap"},
		{"upload = { min = '10%', max = '2mbit' }", 1, "upload.min"},
		{"reflectors = ['example.org']", 1, "not an IP address"},
		{"reflectors = ['127.0.0.1']", 1, "beyond the link"},
		{matching("rate = '3mbit'"), 4, "2mbit"},
		{matching("ceil = '31mbit'", "rate = '1mbit'"), 4, "30mbit"},
		{matching("ceil = '3mbit'", "rate = '50%'"), 4, "15mbit"},
		{matching("police = { rate = '5%' }", "rate = '1mbit'"), 4, "cannot follow"},
	} {
		wantFault(t, c.text, c.line, c.mention)
	}
}
