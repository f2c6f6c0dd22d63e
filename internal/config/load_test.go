package config

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const sample = `routes = ["203.0.113.0/24"]
upload = "20mbit"
[[class]]
name = "voice"
rate = "10%"
bucket = "40ms"
overflow = "drop-oldest"
priority = 0
match = [
  { dscp = "EF", size = "0-300" },
  { proto = "udp", local_port = "10000-20000", remote_port = 53, port = [5060] },
  { proto = "icmp", local = "192.0.2.7", remote = "198.51.100.0/24" },
]
`

func prefixesOf(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }

func fileWith(t *testing.T, text string) Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Source{Path: path}
}

// fileWithDefaultAlone leaves out the other built-in classes, so that default has all the unreserved rate.
func fileWithDefaultAlone(t *testing.T, text string) Source {
	t.Helper()
	source := fileWith(t, text)
	source.Flags = map[string][]string{"builtin": {"false"}}
	return source
}

func mustLoad(t *testing.T, source Source) *Config {
	t.Helper()
	cfg, err := source.Load()
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// class returns four lines, and then the extra ones.
func class(name, rate string, extra ...string) string {
	return fmt.Sprintf("[[class]]\nname = %q\nrate = %q\nmatch = { port = 1 }\n%s", name, rate, strings.Join(append(extra, ""), "\n"))
}

func classes(count int, rate string, extra ...string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(class(fmt.Sprint("c", i), rate, extra...))
	}
	return text.String()
}

func TestFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	want := &Config{Routes: prefixesOf("203.0.113.0/24"), Upload: &Link{
		Schedule: sched.Config{Rate: shaper.BitsPerSecond(20e6), Classes: []sched.Class{
			{Name: "voice", Rate: shaper.BitsPerSecond(2e6), RateOnWire: true, Bucket: shaper.Size{Bytes: 10000}, Overflow: shaper.DropOldest},
			{
				Name: "default", Rate: shaper.BitsPerSecond(18e6), RateOnWire: true, Ceil: shaper.BitsPerSecond(20e6), CeilOnWire: true,
				Bucket: shaper.Size{Bytes: 500e3}, Priority: 4, Fair: true,
			},
		}},
		Rules: [][]classify.Rule{{
			{DSCPs: []uint8{46}, Sizes: []classify.Range{{Low: 0, High: 300}}},
			{
				Protocols: []uint8{17}, LocalPorts: []classify.Range{{Low: 10000, High: 20000}},
				RemotePorts: []classify.Range{{Low: 53, High: 53}}, Ports: []classify.Range{{Low: 5060, High: 5060}},
			},
			{Protocols: []uint8{1, 58}, Local: prefixesOf("192.0.2.7/32"), Remote: prefixesOf("198.51.100.0/24")},
		}, nil},
		Builtin: []bool{false, true},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	for name, text := range map[string]string{
		"plain":            sample,
		"byte order mark":  "\ufeff" + sample,
		"UTF-16":           utf16,
		"Latin-1 comment":  "# caf\xe9\n" + sample,
		"CR":               changed("\n", "\r"),
		"DOS end mark":     sample + "\x1a",
		"line separators":  "# comment\u2028" + changed("\n", "\u2028"),
		"mark and Latin-1": "\ufeff# caf\xe9\n" + sample,
		"case of keys":     changed("[[class]]", "[[Class]]", "upload", "UPLOAD", "dscp", "DSCP", "name", "Name"),
		"odd spaces":       changed(" = ", "\u00a0=\t\u3000", "[[class]]", "\ufeff[[ class ]]\u202f", "voice", "\u200fvoice\u200b"),
		"curly quotes":     changed(`"voice"`, "“voice” # it's \"", `"EF"`, "„EF“", `"udp"`, "‘udp’", `"40ms"`, `"40ms”`),
		"full width":       changed("20mbit", "２０ｍｂｉｔ", "= 53,", "＝ ５３，", "10%", "１０％", "udp", "ＵＤＰ"),
		"other digits":     changed("40ms", "۴۰ms", "5060", "५०६०"),
		"typeset dashes":   changed("-", "–"),
		"CRLF":             changed("\n", "\r\n"),
		"letter case":      changed("EF", "ef", "udp", "UDP", "drop-oldest", "Drop-Oldest", "mbit", "MBit"),
		"stray spaces":     changed(`= "`, `= " `, "20mbit", "20\u00a0mbit ", "0-300", "0 - 300"),
		"numbers":          changed("= 0", `= "0"`, "= 53", `= "053"`, `"EF"`, "0x2e", "5060", "5_060"),
		"single or list":   changed(`["203.0.113.0/24"]`, `"203.0.113.0/24"`, `"udp"`, `["udp"]`, `"20mbit"`, `["20mbit"]`),
		"repeated route":   changed(`"203.0.113.0/24"`, `"203.0.113.0/24", "203.0.113.0/24"`),
		"rules as tables":  changed("match = [\n", "", "  { ", "[[class.match]]\n", " },", "", ", ", "\n", "\n]\n", "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustLoad(t, fileWithDefaultAlone(t, text)); !reflect.DeepEqual(got, want) {
				t.Errorf("got\n%swant\n%s", got.Describe(), want.Describe())
			}
		})
	}
}

func TestRatesAndBucketsAreWorkedOut(t *testing.T) {
	const rest = "[[class]]\nname = \"rest\"\nrate = \"33.4%\"\n"
	for _, test := range []struct{ name, link, classes, want string }{
		{"no class", "8mbit", "", "8mbit/256kB"},
		{"two packets on a slow link", "64kbit", classWith("name = 'a'", "rate = '100%'"), "64kbit/3kB"},
		{"capped on a fast link", "100gbit", "", "100gbit/32MB"},
		{"shares that fill the link", "20mbit", classes(2, "33.3%") + rest, "6.66mbit/41.625kB 6.66mbit/41.625kB 6.68mbit/41.75kB"},
		{"exactly 2% left", "1mbit", class("a", "98%"), "980kbit/6.125kB 20kbit/256kB"},
		{"packets count as full ones", "2mbit", class("a", "100pps", `bucket = "400ms"`), "100pps/40packets 800kbit/256kB"},
		{"packets leave 2%", "1mbit", class("a", "6250pps"), "6250pps/312packets 20kbit/256kB"},
		{"room for one packet", "1mbit", class("a", "1pps", `bucket = "1ms"`), "1pps/1packets 988kbit/256kB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for _, c := range mustLoad(t, fileWithDefaultAlone(t, fmt.Sprintf("upload = %q\n%s", test.link, test.classes))).Upload.Schedule.Classes {
				got = append(got, FormatRate(c.Rate)+"/"+FormatSize(c.Bucket))
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestFaultsNameTheirLineAndFix(t *testing.T) {
	const link = "upload = \"20mbit\"\n"
	swap := func(from, to string) string { return strings.Replace(sample, from, to, 1) }
	for _, test := range []struct {
		name, text string
		line       int
		mention    string
	}{
		{"misspelt top key", swap("upload", "uplaod"), 2, `did you mean "upload"`},
		{"misspelt class key", swap("bucket", "Buckit"), 6, `did you mean "bucket"`},
		{"misspelt rule key", swap("local_port", "localport"), 11, `did you mean "local_port"`},
		{"top key under a class", sample + `pacing = "economy"`, 14, "above the first [[class]]"},
		{"rule key in a class", sample + `dscp = "EF"`, 14, "into a rule"},
		{"no quotes", swap(`"20mbit"`, "20mbit"), 2, "quotes"},
		{"top key under the cluster", link + "[cluster]\ndownload = '1M'", 3, "or [cluster] header"},
		{"CR line ends", strings.ReplaceAll(swap("= 0", "= 8"), "\n", "\r"), 8, "to 7"},
		{"key in two cases", "UPLOAD = '1M'\n" + sample, 3, "already set on line 1"},
		{"Latin-1 name", swap("voice", "caf\xe9"), 4, "in UTF-8"},
		{"Latin-1 program", swap(`dscp = "EF"`, "app = 'caf\xe9'"), 10, "in UTF-8"},
		{"Windows-1252 quotes", swap(`"20mbit"`, "\x9320mbit\x94"), 2, "in UTF-8"},
		{"UTF-16 without a mark", strings.Join(strings.Split(sample, ""), "\x00"), 1, "in UTF-8"},
		{"rich text", `{\rtf1\ansi` + sample, 1, "plain text"},
		{"Markdown", "```toml\n" + sample, 1, "Markdown"},
		{"override of direction", swap("voice", "a\u202eb"), 4, "U+202E"},
		{"invisible name", swap("voice", "\u200d"), 4, "empty"},
		{"same name in two encodings", link + class("\u00e9", "1%") + class("e\u0301", "1%"), 7, "rename"},
		{"open bracket", link + "routes = [", 2, "close each bracket"},
		{"repeated key", sample + `name = "b"`, 14, "already set on line 4"},
		{"repeated rule key", swap(`size =`, `dscp =`), 10, "already set"},
		{"list extended", sample + "[[class.match]]\nport = 1", 14, "already set on line 9"},
		{"single brackets", link + "[class]\n[class]\n", 3, "[[class]]"},
		{"link in packets", swap("20mbit", "100pps"), 2, "bits"},
		{"link as a share", swap("20mbit", "50%"), 2, "bits"},
		{"two rates", swap(`"10%"`, `["1%", "2%"]`), 5, "single value"},
		{"no name", swap(`name = "voice"`, ""), 3, "no name"},
		{"no rate", swap(`rate = "10%"`, ""), 3, "no rate"},
		{"control character", swap("voice", `a\u001b[2J`), 4, "cannot be shown"},
		{"repeated name", sample + class("Voice", "1%"), 15, "line 3"},
		{"taken name", link + class("default", "1%"), 3, "rename"},
		{"catch-all first", link + "[[class]]\nname = \"all\"\nrate = \"1%\"\n" + class("b", "1%"), 2, "move it to the end"},
		{"priority", swap("= 0", "= 8"), 8, "to 7"},
		{"overflow", swap("drop-oldest", "drop"), 7, "drop-newest, drop-oldest"},
		{"empty match", link + "[[class]]\nmatch = []", 3, "empty list"},
		{"empty rule", swap(`dscp = "EF", size = "0-300"`, ""), 10, "empty"},
		{"empty value list", swap("[5060]", "[]"), 11, "empty list"},
		{"rule as text", link + "[[class]]\nmatch = \"udp\"", 3, "match = [{"},
		{"port without ports", swap(`"udp"`, `["udp", "icmp"]`), 11, "icmp has none"},
		{"backwards range", swap("10000-20000", "20000-10000"), 11, `"10000-20000"`},
		{"large port", swap("5060", "65536"), 11, "65535"},
		{"TOS byte", swap(`"EF"`, "184"), 10, `write "EF"`},
		{"tiny size", swap("0-300", "0-10"), 10, "fits no packet"},
		{"mapped prefix", swap("192.0.2.7", "::ffff:192.0.2.0/120"), 12, `write "192.0.2.0/24"`},
		{"host bits", swap("113.0/24", "113.9/24"), 1, `"203.0.113.0/24" or "203.0.113.9"`},
		{"zone", swap("192.0.2.7", "fe80::1%eth0"), 12, "not one IP address"},
		{"mixed families", swap("192.0.2.7", "2001:db8::1"), 12, "each family"},
		{"too much in all", sample + class("b", "19mbit"), 16, "18mbit is left"},
		{"too many packets", link + class("a", "125001pps"), 4, "smallest packets"},
		{"under 2% left", link + class("a", "99%"), 4, "400kbit"},
		{"vanishing share", link + class("a", "0.0000001%"), 4, "less than 1bit"},
		{"long bucket", swap("40ms", "3600s") + class("b", "10mbit", `bucket = "801s"`), 18, "1GB"},
		{"buckets in all", link + classes(17, "1%", `bucket = "1GB"`), 2 + 16*5, "16GB"},
		{"too many classes", link + classes(256, "1kbit"), 2 + 255*4, "256 classes"},
		{"too many rules", sample + "[[class]]\nmatch = [" + strings.Repeat("{port=1},", 4094) + "]", 14, "4096"},
		{"long list", swap("[5060]", "["+strings.Repeat("1,", 4097)+"]"), 11, "4096"},
		{"both ways in", "interface = 'eth0'\n" + sample, 2, "keep one"},
		{"download with routes", "download = '1M'\n" + sample, 1, "remove download"},
		{"exempt with routes", "exempt = 'lan'\n" + sample, 1, "only with interface"},
		{"unknown exemption", link + "exempt = 'wan'", 2, `"lan"`},
		{"interface with parent", link + "interface = 'eth0.7@eth0'", 2, "before the @"},
		{"interface alias", link + "interface = 'eth0:1'", 2, "not the name"},
		{"empty interface", link + "interface = ''", 2, "not the name"},
		{"long interface", link + "interface = 'abcdefghijklmnop'", 2, "15 bytes"},
		{"table lacks a direction", twoWays + classWith("name = 'a'", "rate.upload = '1M'"), 5, "no value for download"},
		{"bucket lacks a direction", twoWays + class("a", "1M", "bucket.download = '1kB'"), 7, "no value for upload"},
		{"misspelt direction", twoWays + classWith("rate.uplod = '1M'"), 4, `did you mean "upload"`},
		{"bad value in a table", twoWays + classWith("rate.upload = 5"), 4, `rate.upload "5"`},
		{"rate fits one direction", twoWays + class("a", "20mbit"), 5, "upload of 10mbit: class \"a\" needs 20mbit, and 10mbit is left; give a class a rate for each direction"},
		{"deep key", strings.Repeat("a.", 1000) + "a = 1", 1, "8 parts"},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantFault(t, test.text, test.line, test.mention)
		})
	}
}

func wantFault(t *testing.T, text string, line int, mention string) {
	t.Helper()
	source := fileWith(t, text)
	_, err := source.Load()
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	if want := fmt.Sprintf("%s:%d", source.Path, line); fault.Where != want || !strings.Contains(fault.Message, mention) {
		t.Errorf("got %v\nwant line %d and %q", fault, line, mention)
	}
}

func TestEndlessFileIsRefused(t *testing.T) {
	_, err := Source{Path: "/dev/zero"}.Load()
	wantMentions(t, err, "limit of 1MB")
}

func TestFlagsWinOverTheFile(t *testing.T) {
	source := fileWith(t, sample)
	source.Flags = map[string][]string{"upload": {"5mbit"}, "route": {"2001:db8::/32"}, "pacing": {"economy"}}
	cfg := mustLoad(t, source)
	if !cfg.Economy || !reflect.DeepEqual(cfg.Routes, prefixesOf("2001:db8::/32")) || cfg.Upload.Schedule.Classes[0].Rate != shaper.BitsPerSecond(500e3) {
		t.Errorf("want economy, the flag's route alone, and 10%% of 5mbit; got\n%s", cfg.Describe())
	}
}

func TestManualNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range Sections() {
		for _, key := range section.Keys {
			if text := string(manual); !strings.Contains(text, "`"+key.Name+"`") && !strings.Contains(text, "[["+key.Name+"]]") {
				t.Errorf("the manual lacks %s", key.Name)
			}
		}
	}
}

func FuzzAnyFileGivesClassesOrOneLine(f *testing.F) {
	f.Add(sample)
	f.Add(sharingSample)
	f.Add(uploadOnly + Builtin)
	f.Add("download = '1M'\n[[class]]\nname = 1\nrate = { download = '5%' }")
	f.Add("upload = '1M'\n[class]\nname = 1\nrate = '5pps'\nbucket = '1KiB'\nmatch.port = 0x10")
	f.Fuzz(func(t *testing.T, text string) {
		var cfg *Config
		root, err := parseTOML("weir.toml", []byte(text))
		if err == nil {
			cfg, err = interpret(root)
		}
		if err != nil {
			if !strings.HasPrefix(err.Error(), "weir.toml:") || strings.ContainsAny(err.Error(), "\r\n\x1b") {
				t.Fatalf("not one located line: %q", err)
			}
			return
		}
		var all []sched.Class
		for _, link := range []*Link{cfg.Upload, cfg.Download} {
			if link != nil {
				all = append(all, link.Schedule.Classes...)
			}
		}
		for _, c := range all {
			if text := cfg.Describe(); c.Rate.IsZero() || c.Bucket == (shaper.Size{}) || strings.Contains(text, "Infs") || strings.Contains(text, "NaNbit") {
				t.Fatalf("unusable class:\n%s", cfg.Describe())
			}
		}
	})
}
