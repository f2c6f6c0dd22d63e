package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/classify/call"
)

func TestBuiltinClassesShareWhatIsUnreserved(t *testing.T) {
	const link = "upload = '10mbit'\n"
	ownDefault := func(lines ...string) string { return classWith(append(lines, "name = 'default'")...) }
	for _, test := range []struct{ name, text, want, note string }{
		{name: "no class", want: "voice:2.2mbit video:5.5mbit background:100kbit default:2.2mbit"},
		{name: "half reserved", text: class("a", "50%"), want: "a:5mbit voice:1.1mbit video:2.75mbit background:50kbit default:1.1mbit"},
		{name: "one replaced", text: class("Video", "55%"), want: "Video:5.5mbit voice:2.2mbit background:100kbit default:2.2mbit"},
		{name: "its share goes to the rest", text: class("voice", "61%"), want: "voice:6.1mbit video:2.75mbit background:50kbit default:1.1mbit"},
		{name: "switched off", text: "builtin = false\n" + class("a", "10%"), want: "a:1mbit default:9mbit"},
		{name: "another catch-all", text: classWith("name = 'rest'", "rate = '10%'"), want: "rest:1mbit"},
		{name: "own default", text: ownDefault("rate = '61%'"), want: "voice:1.1mbit video:2.75mbit background:50kbit default:6.1mbit"},
		{name: "own default, switched off", text: "builtin = false\n" + ownDefault("rate = '61%'"), want: "default:6.1mbit"},
		{
			name: "own default that can borrow it all back", text: ownDefault("rate = '100%'", "ceil = '100%'"),
			want: "voice:2.2mbit video:5.5mbit background:100kbit default:2.2mbit", note: "borrows it back",
		},
		{name: "own default that is a leaky bucket", text: ownDefault("rate = '10mbit'"), want: "default:10mbit", note: "no built-in classes"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cfg := mustLoad(t, fileWith(t, link+test.text))
			var got []string
			for _, c := range cfg.Upload.Schedule.Classes {
				got = append(got, c.Name+":"+FormatRate(c.Rate))
			}
			if strings.Join(got, " ") != test.want || (cfg.Upload.Note == "") != (test.note == "") || !strings.Contains(cfg.Describe(), test.note) {
				t.Errorf("got %s and the note %q, want %s and %q", got, cfg.Upload.Note, test.want, test.note)
			}
		})
	}
}

func TestBuiltinBucketsSuitAnyLink(t *testing.T) {
	for link, want := range map[string]string{
		"1kbit":    "voice:220bit/16kB video:550bit/256kB background:10bit/256kB default:220bit/256kB",
		"80mbit":   "voice:17.6mbit/220kB video:44mbit/2.75MB background:800kbit/2MB default:17.6mbit/2MB",
		"1000gbit": "voice:220gbit/32MB video:550gbit/32MB background:10gbit/32MB default:220gbit/32MB",
	} {
		if got := spellClasses(mustLoad(t, Source{Flags: map[string][]string{"upload": {link}}}).Upload); got != want {
			t.Errorf("on %s: got %s, want %s", link, got, want)
		}
	}
}

func TestPrintedBuiltinsGiveTheSameClasses(t *testing.T) {
	for _, top := range []string{"upload = '1kbit'\n", "upload = '1000gbit'\n", "interface = 'eth0'\nupload = '9501kbit'\ndownload = '33.3mbit'\n"} {
		got, want := mustLoad(t, fileWith(t, top+Builtin)), mustLoad(t, fileWith(t, top))
		for _, link := range []*Link{got.Upload, got.Download, want.Upload, want.Download} {
			if link != nil {
				link.Builtin = nil // who wrote them differs
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got\n%swant\n%s", got.Describe(), want.Describe())
		}
	}
}

func TestBuiltinsCountTowardsTheLimitOnClasses(t *testing.T) {
	mustLoad(t, fileWith(t, uploadOnly+classes(252, "1kbit")))
	mustLoad(t, fileWithDefaultAlone(t, uploadOnly+classes(255, "1kbit")))
	wantFault(t, uploadOnly+classes(253, "1kbit"), 2+252*4, "builtin = false")
}

func TestCallRuleNamesKindsOfPacket(t *testing.T) {
	withRule := func(rule string) string { return uploadOnly + classWith("name = 'a'", "rate = '1%'", "match = "+rule) }
	got := mustLoad(t, fileWith(t, withRule("{ call = ['any', 'none'] }"))).Upload.Rules[0][0].Calls
	if want := []call.Kind{call.Audio, call.Video, call.Signalling, call.None}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantFault(t, withRule("{ call = 'voice' }"), 5, "audio, video")
	wantFault(t, withRule("{ call = 'audio', proto = 'tcp' }"), 5, "only in UDP")
}
