package main

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/control"
)

// serveFlows serves three flows, which their source ports tell apart.
func serveFlows(t *testing.T) {
	t.Helper()
	address := netip.MustParseAddr
	serveStatus(t, control.Status{Upload: control.Link{Classes: []control.Class{{Name: "voice"}, {Name: "default"}}}},
		control.Flow{
			Proto: "tcp", Src: address("192.0.2.1"), SrcPort: 1, Dst: address("203.0.113.9"), DstPort: 443, Direction: control.Upload,
			Local: address("10.0.0.7"), LocalPort: 77, Packets: 10, Bytes: 9000, IdleUS: 2.5e6, Class: "default", Reason: "no rule fits",
		},
		control.Flow{
			Proto: "udp", Src: address("2001:db8::2"), SrcPort: 2, Dst: address("2001:db8::9"), DstPort: 9, Direction: control.Download,
			Packets: 30, Bytes: 3000, Class: "voice", Reason: "RTP audio", CallPackets: 27,
			Call: &control.Call{Arriving: &control.Arriving{LossPercent: 1.5, JitterUS: 800}, Added: control.Added{MeanDelayUS: 20, MaxDelayUS: 1500}},
		},
		control.Flow{
			Proto: "udp", Src: address("192.0.2.1"), SrcPort: 3, Dst: address("203.0.113.9"), DstPort: 9, Direction: control.Upload,
			Packets: 20, Bytes: 4000, Class: "voice", CallPackets: 9, Call: &control.Call{Added: control.Added{DroppedPackets: 4}},
		})
}

func TestFlowsAreFilteredAndSorted(t *testing.T) {
	serveFlows(t)
	for flags, want := range map[string]string{
		"": "321", "--sort bytes": "132", "--sort packets": "231", "--sort loss": "231", "--sort drops": "321", "--sort delay -n 1": "2",
		"--limit 9": "321", "--calls": "32", "--class Default": "1", "--direction download": "2", "--address 10.0.0.0/8": "1",
		"--address 2001:db8::9": "2", "--port 77 --port 2": "21", "--port 9 --direction upload": "3", "--port 8": "",
	} {
		stdout, stderr, _ := weir("flows --socket weir.sock --json " + flags)
		var list struct{ Flows []control.Flow }
		if err := json.Unmarshal([]byte(stdout), &list); err != nil || list.Flows == nil {
			t.Fatalf("%s: no list in %q: %v, %s", flags, stdout, err, stderr)
		}
		var got string
		for _, flow := range list.Flows {
			got += fmt.Sprint(flow.SrcPort)
		}
		if got != want {
			t.Errorf("%s: got flows %s, want %s", flags, got, want)
		}
	}
}

func TestFlowTableShowsCallsAndHostsBehindNAT(t *testing.T) {
	serveFlows(t)
	wantOutput(t, "flows --socket weir.sock",
		"download udp [2001:db8::2]:2 [2001:db8::9]:9 30 3000 0s voice 1.5% 800us 20us 1.5ms 0 RTP audio",
		"upload tcp 10.0.0.7:77 203.0.113.9:443 10 9000 2s default - - - - - no rule fits")
}

func TestMisspeltClassIsRefused(t *testing.T) {
	serveFlows(t)
	if _, stderr, exitStatus := weir("flows --socket weir.sock --class vioce"); exitStatus != exitBadInput || !strings.Contains(stderr, "voice, default") {
		t.Errorf("exit %d, error %q", exitStatus, stderr)
	}
}

func TestBuiltinClassesArePrintedWithoutALink(t *testing.T) {
	wantOutput(t, "check --print-builtin", `[[class]] name = "voice"`, `name = "default"`)
}
