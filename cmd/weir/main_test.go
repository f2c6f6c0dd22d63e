package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/control"
)

const example = "../../examples/voice.toml"

func weir(arguments string) (stdout, stderr string, exitStatus int) {
	var out, errs strings.Builder
	exitStatus = execute(strings.Fields(arguments), &out, &errs)
	return out.String(), errs.String(), exitStatus
}

// wantOutput ignores how columns are padded.
func wantOutput(t *testing.T, arguments string, parts ...string) {
	t.Helper()
	stdout, stderr, exitStatus := weir(arguments)
	if exitStatus != exitDone || stderr != "" {
		t.Fatalf("weir %s: exit %d, %s", arguments, exitStatus, stderr)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(stdout), " "), part) {
			t.Errorf("weir %s lacks %q:\n%s", arguments, part, stdout)
		}
	}
}

func TestEveryExamplePassesCheck(t *testing.T) {
	paths, err := filepath.Glob("../../examples/*.toml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, path := range paths {
		wantOutput(t, "check --config "+path, "all other traffic")
	}
}

func TestCheckWorksOutRatesBucketsAndDelays(t *testing.T) {
	wantOutput(t, "check --config "+example,
		// 40 ms at 250 kB/s is 10 kB, and 1480 bytes more take 5.92 ms.
		"voice 2mbit 10kB 40ms 45.92ms drop-oldest 0 upload_dscp EF or proto udp and local_port 10000-20000 and size 0-300",
		"signalling 500kbit 64kB 1.02s",
		"ping 50pps 20packets 400ms 400ms drop-newest 4 proto icmp default",
		// 20 - 2 - 0.5 - 50 × 0.012 Mbit/s
		"default 16.9mbit 105.625kB 50ms",
		// 100 - 2 - 1 - 0.6 Mbit/s
		"download 100mbit CLASS", "signalling 1mbit 64kB 512ms", "default 96.4mbit 602.5kB 50ms")
}

func TestFlagsAloneAreAConfiguration(t *testing.T) {
	wantOutput(t, "check --upload 1MB/s --route 192.0.2.1 --route 2001:db8::/32 --pacing economy",
		"routes 192.0.2.1/32, 2001:db8::/32 pacing economy upload 8mbit")
	wantOutput(t, "check --interface eth0 --download 8M --exempt 10.0.0.0/8 --exempt lan --hooks clsact",
		"interface eth0 exempt lan, 10.0.0.0/8 hooks clsact", "upload not shaped download 8mbit")
}

func TestVersionNamesTheProgram(t *testing.T) {
	wantOutput(t, "version", "weir ", " linux/")
}

func TestErrorsAreOneLineWithTheRightExitStatus(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct {
		arguments, mention string
		exitStatus         int
	}{
		{"", "--help", exitBadInput},
		{"chekc", `"check"`, exitBadInput},
		{"check --uplaod 1mbit", "--upload", exitBadInput},
		{"check", "--upload 20mbit", exitBadInput},
		{"check --upload 20mbps", `--upload: upload "20mbps" could be bits or bytes`, exitBadInput},
		{"check --upload 1mbit --upload 2mbit", "single value", exitBadInput},
		{"check --upload 1,5mbit", `"1.5mbit"`, exitBadInput},
		{"check --config absent.toml", "absent.toml: no such file", exitBadInput},
		{"check --config= --upload 1mbit", "--config is empty", exitBadInput},
		{"check --config .", "is a directory", exitBadInput},
		{"run --upload 1mbit", "--route", exitBadInput},
		{"check --upload 1M --interface eth0 --route ::/0", "keep one", exitBadInput},
		{"status --socket absent.sock", "no daemon is listening at absent.sock", exitFailed},
	} {
		stdout, stderr, exitStatus := weir(test.arguments)
		if exitStatus != test.exitStatus || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, test.mention) {
			t.Errorf("weir %s: exit %d, output %q, error %q; want exit %d and one line with %q",
				test.arguments, exitStatus, stdout, stderr, test.exitStatus, test.mention)
		}
	}
}

func serveStatus(t *testing.T, status control.Status) {
	t.Helper()
	t.Chdir(t.TempDir())
	server, err := control.Listen("weir.sock", func() control.Status { return status })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
}

func TestStatusShowsEachClass(t *testing.T) {
	serveStatus(t, control.Status{State: control.Shaping, Upload: control.Link{RateBPS: 20e6, DeviceDrops: 7, Classes: []control.Class{{
		Name: "voice", ReceivedPackets: 6, SentPackets: 3, DroppedPackets: 2, QueuedPackets: 1, SentBytes: 300,
		DelayUS: control.Delay{P50: 12, P99: 1500, Max: 2e6},
	}}}})
	wantOutput(t, "status --socket weir.sock", "upload: 20mbit", "device drops 7", "voice 6 3 2 1 300 12us 1.5ms 2s")
	wantOutput(t, "--socket weir.sock status --json", `"rate_bps": 20000000`, `"download": {}`)
}

func TestStatusFailsUnlessShaping(t *testing.T) {
	for _, state := range []control.State{control.Starting, control.Waiting, control.Stopping} {
		serveStatus(t, control.Status{State: state, Reason: "no ppp0"})
		stdout, stderr, exitStatus := weir("status --json --socket weir.sock")
		if exitStatus != exitFailed || !json.Valid([]byte(stdout)) || !strings.Contains(stderr, string(state)+" (no ppp0)") {
			t.Errorf("while %s: exit %d, output %q, error %q", state, exitStatus, stdout, stderr)
		}
	}
}
