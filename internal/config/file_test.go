package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNamesInAnyScriptStayAsTyped(t *testing.T) {
	for _, name := range []string{"تماس\u200cها", "क्\u200dष", "שיחות 2", "👩\u200d🎨", "会議（東京）２", "Bob’s “TV” – #1", "%s <b>&"} {
		cfg := mustLoad(t, fileWith(t, strings.Replace(sample, "voice", name, 1)))
		if !strings.Contains(cfg.Describe(), "  class "+name+"\n") {
			t.Errorf("%q became %q", name, cfg.Upload.Schedule.Classes[0].Name)
		}
	}
}

func TestFlagsMeanTheSameHoweverTheyAreTyped(t *testing.T) {
	describe := func(device, upload, reflector string) string {
		return mustLoad(t, Source{Flags: map[string][]string{"interface": {device}, "upload": {upload}, "reflector": {reflector}}}).Describe()
	}
	want := describe("eth0", "2mbit-30mbit", "192.0.2.1")
	for _, typed := range [][3]string{
		{"“eth0”", "“2mbit–30mbit”", "‘192.0.2.1’"},
		{"ｅｔｈ０", "２ｍｂｉｔ－３０ｍｂｉｔ", "１９２．０．２．１"},
		{"eth0\r", "\ufeff2\u00a0MBit - 30mbit", "\u200e192.0.2.1"},
	} {
		if got := describe(typed[0], typed[1], typed[2]); got != want {
			t.Errorf("%q gave\n%s", typed, got)
		}
	}
}

func TestKeysThatAFlagChangesAreNamed(t *testing.T) {
	source := fileWith(t, "pacing = 'economy'\n"+sample)
	source.Flags = map[string][]string{"upload": {"5mbit"}, "interface": {"eth0"}, "pacing": {"economy"}, "builtin": {"false"}}
	want := []string{"routes on line 2 has no effect, as --interface wins over it", "upload on line 3 has no effect, as --upload wins over it"}
	if got := mustLoad(t, source).Overridden; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestReloadRefusesAFileUntilItIsWhollyWritten(t *testing.T) {
	source := fileWith(t, "")
	source.Flags = map[string][]string{"route": {"203.0.113.0/24"}, "upload": {"20mbit"}}
	_, err := source.Reload()
	wantMentions(t, err, "is empty")

	file, err := os.OpenFile(source.Path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	write := func(text string) {
		if _, err := file.WriteString(text); err != nil {
			t.Fatal(err)
		}
	}
	half := strings.Index(sample, "[[class]]")
	write(sample[:half])
	_, err = source.Reload()
	wantMentions(t, err, "half written")

	write(sample[half:])
	file.Close()
	if cfg, err := source.Reload(); err != nil || !reflect.DeepEqual(cfg, mustLoad(t, source)) {
		t.Errorf("the whole file gave %+v, %v", cfg, err)
	}
}

func TestReloadDoesNotWaitAtAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Source{Path: path}.Reload()
	wantMentions(t, err, "not a regular file")
}
