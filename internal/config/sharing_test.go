package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const sharingSample = twoWays + `overhead = { bytes = 42, min = 84, framing = "ptm" }
[[class]]
name = "all"
rate = "8mbit"
ceil = { upload = "9mbit", download = "50%" }
burst = "20ms"
queue = "fair"
set_dscp = "AF41"
per_host = { key = "remote", rate = { upload = "1mbit", download = "4mbit" }, burst = "3kB", prefix4 = 24, prefix6 = 56 }
police = { algorithm = "sliding-counter", rate = "100pps", window = "2s", slots = 4, per = "flow" }
`

func TestSharingKeysAreRead(t *testing.T) {
	want := sched.Config{
		Rate: shaper.BitsPerSecond(100e6), Overhead: shaper.Overhead{Added: 42, Least: 84, Framing: shaper.PTM}, Download: true,
		Classes: []sched.Class{{
			Name: "all", Rate: shaper.BitsPerSecond(8e6), Ceil: shaper.BitsPerSecond(50e6), CeilOnWire: true,
			Burst: shaper.Size{Bytes: 20e3}, Bucket: shaper.Size{Bytes: 256e6}, Priority: 4, Fair: true, SetDSCP: new(uint8(34)),
			PerHost: &shaper.PerHost{
				Remote: true, Prefix4: 24, Prefix6: 56, Rate: shaper.BitsPerSecond(4e6), Bucket: shaper.Size{Bytes: 100e3}, Burst: shaper.Size{Bytes: 3000},
			},
			Police: &sched.Police{Algorithm: sched.SlidingCounter, Rate: shaper.PacketsPerSecond(100), Window: 2 * time.Second, Slots: 4, Per: sched.PerFlow},
		}},
	}
	if cfg := mustLoad(t, fileWith(t, sharingSample)); !reflect.DeepEqual(cfg.Download.Schedule, want) || cfg.Upload.Schedule.Download {
		t.Errorf("got\n%s", cfg.Describe())
	}
}

const uploadOnly = "upload = '20mbit'\n"

func TestSharingDefaultsAreWorkedOut(t *testing.T) {
	ceil := func(c []sched.Class) string { return FormatRate(c[0].Ceil) }
	bucket := func(c []sched.Class) string { return FormatSize(c[0].Bucket) }
	host := func(c []sched.Class) string {
		return FormatRate(c[0].PerHost.Rate) + "/" + FormatSize(c[0].PerHost.Bucket)
	}
	police := func(c []sched.Class) string { return FormatSize(c[0].Police.Burst) + "/" + c[0].Police.Window.String() }
	rest := func(c []sched.Class) string { return FormatRate(c[len(c)-1].Rate) }
	const ethernet = "overhead = 'ethernet'\n"
	for _, test := range []struct {
		name, text string
		spell      func([]sched.Class) string
		want       string
	}{
		{"ceil at the rate is none", class("a", "2mbit", "ceil = '10%'"), ceil, "0bit"},
		{"whole link keeps its ceil", classWith("name = 'a'", "rate = '100%'", "ceil = '100%'"), ceil, "20mbit"},
		{"default alone has a ceil", "", ceil, "20mbit"},
		{"packets under a ceil in bits", class("a", "100pps", "ceil = '1mbit'"), ceil, "1mbit"},
		{"zeros are the defaults", class("a", "8mbit", "burst = 0", "prefill = '0ms'"), bucket, "50kB"},
		{"fair bucket is at the ceil", class("a", "1mbit", "ceil = '16mbit'", "queue = 'fair'"), bucket, "400kB"},
		{"calls bucket is at the ceil", class("a", "1mbit", "ceil = '16mbit'", "queue = 'calls'"), bucket, "600kB"},
		{"calls bucket holds a key frame", class("a", "1mbit", "queue = 'calls'"), bucket, "256kB"},
		{"least bucket", class("a", "8mbit", "bucket = '1ms'", "min_bucket = '9kB'"), bucket, "9kB"},
		{"largest bucket", class("a", "8mbit", "bucket = '3600s'", "max_bucket = '9kB'"), bucket, "9kB"},
		{"bucket holds the prefill twice", class("a", "8mbit", "prefill = '100ms'"), bucket, "250kB"},
		{"bucket holds the burst", class("a", "8mbit", "burst = '1MB'"), bucket, "1MB"},
		{"bucket holds the headers", class("a", "10.528mbit", "count = 'udp-payload'", "bucket = '1s'"), bucket, "1.364MB"},
		{"host bucket", class("a", "8mbit", "per_host.rate = '4mbit'"), host, "4mbit/25kB"},
		{"slow host in a fair queue", class("a", "8mbit", "queue = 'fair'", "per_host.rate = '8kbit'"), host, "8kbit/24kB"},
		{"host's share pays overhead", ethernet + class("a", "8mbit", "per_host.rate = '15.38%'"), host, "3mbit/18.75kB"},
		{"policer's burst", class("a", "8mbit", "police.rate = '4mbit'"), police, "50kB/0s"},
		{"slow policer's window", class("a", "8mbit", "police = { algorithm = 'fixed-window', rate = '0.1pps' }"), police, "0B/10s"},
		{"default pays for overhead", ethernet + class("a", "15mbit"), rest, "4.62mbit"},
		{"a share includes overhead", ethernet + class("a", "75%"), rest, "5mbit"},
		{"default pays for headers", class("a", "13.16mbit", "count = 'udp-payload'"), rest, "6.56mbit"},
		{"overhead leaves 2%", ethernet + class("a", "19.6mbit"), rest, "400kbit"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := test.spell(mustLoad(t, fileWithDefaultAlone(t, uploadOnly+test.text)).Upload.Schedule.Classes); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestWhatCannotWorkIsRefusedWithTheFix(t *testing.T) {
	// The fault is in the first of the keys.
	for _, test := range []struct{ keys, mention string }{
		{"ceil = '1mbit'", "under the upload rate"},
		{"ceil = '10pps'", "under the upload rate"},
		{"ceil = '21mbit'", `write "100%"`},
		{"ceil.download = '100%'", "no value for upload"},
		{"burst = '1499B'", `"1.5kB", which is 1.5ms`},
		{"burst = '1ms'", "smaller than a packet"},
		{"burst = '10packets'", `write "15kB"`},
		{"prefill = 100", "no unit of time"},
		{"bucket = '99ms'\nprefill = '100ms'", `bucket = "250ms"`},
		{"prefill = '2000s'", "cannot hold"},
		{"prefill = '1s'\nburst = '1s'", "burst would undo"},
		{"prefill = '1s'\nceil = '100%'", "ceil would undo"},
		{"prefill = '1s'\nqueue = 'fair'", `"fair" would undo`},
		{"prefill = '1s'\nper_host.rate = '1M'", "per_host would undo"},
		{"overflow = 'drop-newest'\nqueue = 'fair'", "remove overflow"},
		{"overflow = 'drop-frame'\nqueue = 'fair'", "remove overflow"},
		{"overflow = 'drop-frame'\nper_host.rate = '1M'", "remove per_host"},
		{"queue = 'calls'\nper_host.rate = '1M'", "remove per_host"},
		{"prefill = '1s'\nqueue = 'calls'", `"calls" would undo`},
		{"min_bucket = '2kB'\nmax_bucket = '1kB'", "above max_bucket"},
		{"min_bucket = '20ms'", "is a time"},
		{"set_dscp = 184", `write "EF"`},
		{"per_host = '1mbit'", "per_host = {"},
		{"per_host = { key = 'local' }", "no rate"},
		{"per_host = { rate.upload = 5 }", `per_host.rate.upload "5"`},
		{"per_host = { rate = '1M', prefix4 = 33 }", "0 to 32"},
		{"per_host = { rate = '10pps', burst = '3kB' }", `write "2packets"`},
		{"per_host = { rate = '10pps', burst = '99ms' }", "100ms"},
		{"police = { per = 'flow' }", "no rate"},
		{"police = { rate = '1M', burst = '1kB' }", "smaller than a packet"},
		{"police = { rate = '1M', window = '1s' }", "give burst instead"},
		{"police = { rate = '1M', slots = 5 }", "has no slots"},
		{"police = { rate = '1M', algorithm = 'fixed-window', burst = '1s' }", "give window instead"},
		{"police = { rate = '3pps', algorithm = 'sliding-log', window = '333ms' }", `window = "333.34ms"`},
		{"police = { rate = '1000000pps', algorithm = 'sliding-log', window = '1000s' }", "sliding-counter"},
		{"police = { rate = '1M', algorithm = 'sliding-counter', slots = 0 }", "from 1 to"},
	} {
		t.Run(test.keys, func(t *testing.T) { wantFault(t, uploadOnly+class("a", "8mbit", test.keys), 6, test.mention) })
	}
	wantFault(t, uploadOnly+"overhead = 38", 2, "bytes = 42")
	wantFault(t, uploadOnly+"overhead.bytes = 300", 2, "-64 to 256")
}
