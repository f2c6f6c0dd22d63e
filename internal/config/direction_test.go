package config

import (
	"reflect"
	"strings"
	"testing"
)

const twoWays = "upload = \"10mbit\"\ndownload = \"100mbit\"\n"

func classWith(lines ...string) string { return "[[class]]\n" + strings.Join(lines, "\n") + "\n" }

func spellClasses(link *Link) string {
	if link == nil {
		return "not shaped"
	}
	var words []string
	for _, c := range link.Schedule.Classes {
		words = append(words, c.Name+":"+FormatRate(c.Rate)+"/"+FormatSize(c.Bucket))
	}
	return strings.Join(words, " ")
}

func TestEachDirectionHasItsOwnClasses(t *testing.T) {
	for _, test := range []struct{ name, text, up, down string }{
		{"share", twoWays + class("a", "20%"), "a:2mbit/12.5kB default:8mbit/256kB", "a:20mbit/125kB default:80mbit/2.5MB"},
		{
			"tables", twoWays + classWith(`name = "a"`, `rate = { upload = "1mbit", download = "40%" }`, `bucket.upload = "8ms"`, `bucket.download = "9packets"`),
			"a:1mbit/1kB", "a:40mbit/9packets",
		},
		{
			"catch-all in one direction", twoWays + classWith(`name = "a"`, `rate = "8mbit"`, `direction = "upload"`) + class("a", "20mbit", `direction = "download"`),
			"a:8mbit/50kB", "a:20mbit/125kB default:80mbit/2.5MB",
		},
		{"class of an unshaped direction", `download = "8mbit"` + "\n" + class("a", "1gbit", `direction = "upload"`), "not shaped", "default:8mbit/256kB"},
		{"table for the shaped direction", `upload = "8mbit"` + "\n" + classWith(`name = "a"`, `rate.upload = "100%"`), "a:8mbit/50kB", "not shaped"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cfg := mustLoad(t, fileWithDefaultAlone(t, test.text))
			if up, down := spellClasses(cfg.Upload), spellClasses(cfg.Download); up != test.up || down != test.down {
				t.Errorf("got %s and %s, want %s and %s", up, down, test.up, test.down)
			}
		})
	}
}

func TestAttachingKeysAreRead(t *testing.T) {
	cfg := mustLoad(t, fileWith(t, twoWays+`interface = "eth0.7"
hooks = "clsact"
exempt = ["10.0.0.0/8", "LAN", "10.0.0.0/8", "lan"]
`+classWith(`name = "a"`, `rate = "1%"`, `match = { upload_dscp = "EF" }`)))
	if cfg.Interface != "eth0.7" || !cfg.Clsact || !cfg.ExemptLAN || !reflect.DeepEqual(cfg.Exempt, prefixesOf("10.0.0.0/8")) ||
		!reflect.DeepEqual(cfg.Download.Rules[0][0].UploadDSCPs, []uint8{46}) {
		t.Errorf("got\n%s", cfg.Describe())
	}
}

func TestFlagForOneWayInReplacesTheOther(t *testing.T) {
	source := fileWith(t, sample)
	source.Flags = map[string][]string{"interface": {"eth0"}}
	if cfg := mustLoad(t, source); cfg.Interface != "eth0" || cfg.Routes != nil {
		t.Errorf("want the interface alone, got\n%s", cfg.Describe())
	}
	source = fileWith(t, "interface = \"eth0\"\nupload = \"1mbit\"")
	source.Flags = map[string][]string{"route": {"10.0.0.0/8"}}
	if cfg := mustLoad(t, source); cfg.Interface != "" || len(cfg.Routes) != 1 {
		t.Errorf("want the route alone, got\n%s", cfg.Describe())
	}
}
