package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/control"
)

const example = "../../examples/pbx.toml"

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
	for _, path := range append(paths, "../../packaging/example.toml") {
		wantOutput(t, "check --config "+path, "all other traffic")
		stdout, _, _ := weir("check --config " + path)
		for line := range strings.Lines(stdout) {
			if len(line) > 100 {
				t.Errorf("%s gives a line that is too wide: %s", path, line)
			}
		}
	}
}

func TestCheckWorksOutRatesBucketsAndDelays(t *testing.T) {
	wantOutput(t, "check --config "+example,
		// 40 ms at 250 kB/s is 10 kB, and 1480 bytes more take 5.92 ms.
		"class voice match upload_dscp EF or proto udp and local_port 10000-20000 and size 0-300 or call audio rate 2mbit, priority 0",
		"bucket 10kB, drains in 40ms, drop-oldest worst delay 45.92ms",
		// Ethernet makes 238 bytes of 200.
		"2.38mbit in 200-byte packets, 11.9% of the link",
		"rate 500kbit on the wire, priority 4 carries 487.6kbit in 1500-byte packets 420.2kbit in 200-byte packets",
		"bucket 20packets, drains in 400ms, drop-newest worst delay 400ms",
		// 20 - 2 × 1538/1500 - 0.5 - 50 × 0.012304 is 16.834133 Mbit/s, of which default has 22 parts in 78.
		"rate 4.748088794mbit on the wire", "ceil 20mbit on the wire", "bucket 500kB",
		"download 100mbit class voice", "bucket 64kB, drains in 512ms", "bucket 2.5MB")
}

func TestCheckExplainsEachWayToShare(t *testing.T) {
	wantOutput(t, "check --config ../../examples/video-link.toml",
		// 8 × (1344 + 38) / 1316
		"rate 8mbit of udp-payload", "8.401mbit in 1344-byte packets", "prefill 300ms, a reserve of 300kB", "set_dscp AF41")
	wantOutput(t, "check --config ../../examples/home-router.toml",
		"overhead docsis a packet of 1500B costs 1518B, one of 200B costs 218B",
		"police sliding-counter, 50pps per local admits 100packets in a window of 2s, in 10 slots",
		"burst 250kB at link speed, saved in 1s of idleness", "per_host 2mbit for each local address", "per_host 10mbit for each local address")
}

func TestSubscribersEachGetTheirPlan(t *testing.T) {
	wantOutput(t, "check --config ../../examples/subscribers.toml",
		"class basic", "per_host 10mbit for each local", "per_host 50mbit for each local", "per_host 200mbit for each local")
}

func TestFlagsAloneAreAConfiguration(t *testing.T) {
	wantOutput(t, "check --upload 1MB/s --route 192.0.2.1 --route 2001:db8::/32 --pacing economy",
		"routes 192.0.2.1/32, 2001:db8::/32 pacing economy overhead none upload 8mbit")
	wantOutput(t, "check --interface eth0 --download 8M --exempt 10.0.0.0/8 --exempt lan --hooks clsact",
		"interface eth0 exempt lan, 10.0.0.0/8 hooks clsact", "overhead ethernet", "upload not shaped download 8mbit")
	wantOutput(t, "check --interface eth0 --upload 1M --overhead pppoe-vcmux", "1500B costs 1696B") // 32 cells of 53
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
		{"status --instance=", "--instance is empty", exitBadInput},
		{"status --instance wan --socket wan.sock", "together", exitBadInput},
		{"check --config .", "is a directory", exitBadInput},
		{"run --upload 1mbit", "--route", exitBadInput},
		{"check --upload 1M --interface eth0 --route ::/0", "keep one", exitBadInput},
		{"flows --socket absent.sock", "no daemon is listening at absent.sock", exitFailed},
		{"flows --sort size", "bytes", exitBadInput},
		{"flows --port 65536", "--port", exitBadInput},
		{"flows --address 192.0.2.7/24", `"192.0.2.0/24" or "192.0.2.7"`, exitBadInput},
		{"check --upload 1M --builtin off", "true, false", exitBadInput},
		{"status --socket absent.sock", "no daemon is listening at absent.sock", exitFailed},
	} {
		stdout, stderr, exitStatus := weir(test.arguments)
		if exitStatus != test.exitStatus || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, test.mention) {
			t.Errorf("weir %s: exit %d, output %q, error %q; want exit %d and one line with %q",
				test.arguments, exitStatus, stdout, stderr, test.exitStatus, test.mention)
		}
	}
}

func serveStatus(t *testing.T, status control.Status, flows ...control.FlowBatch) {
	t.Helper()
	t.Chdir(t.TempDir())
	server, err := control.Listen("weir.sock", control.Answers{Status: func() control.Status { return status }, Flows: slices.Values(flows)})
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

func TestErrorsShowNamesAsText(t *testing.T) {
	const name = "a\x1b[2J\u202e%s"
	for _, arguments := range []string{"check --config ", "check ", "status --socket ", "replay --upload 1M ", "replay --upload 1M x --plot "} {
		if _, stderr, _ := weir(arguments + name); !strings.Contains(stderr, `a\x1b[2J\u202e%s`) {
			t.Errorf("%s: got %q", arguments, stderr)
		}
	}
}

func TestATypesetDashIsNamedAsTheCause(t *testing.T) {
	if _, stderr, exitStatus := weir("check –upload 5mbit"); exitStatus != exitBadInput || !strings.Contains(stderr, "two hyphens") {
		t.Errorf("exit %d, error %q", exitStatus, stderr)
	}
}
