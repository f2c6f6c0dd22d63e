package main

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
)

// serveFlows serves three flows, which their source ports tell apart.
func serveFlows(t *testing.T) {
	t.Helper()
	address := func(text string) packet.Address { return netip.MustParseAddr(text).As16() }
	near, far, near6 := address("192.0.2.1"), address("203.0.113.9"), address("2001:db8::9")
	link := &config.Link{
		Schedule: sched.Config{Classes: []sched.Class{{Name: "voice"}, {Name: "default"}}},
		Rules:    [][]classify.Rule{{{Calls: []call.Kind{call.Audio}}}, nil},
	}
	serveStatus(t, control.Status{Upload: control.Link{Classes: []control.Class{{Name: "voice"}, {Name: "default"}}}},
		control.FlowBatch{Link: link, Reports: []classify.FlowReport{{
			Flow:  packet.Flow{Protocol: packet.TCP, Local: near, LocalPort: 1, Remote: far, RemotePort: 443},
			Local: address("10.0.0.7"), LocalPort: 77, Packets: 10, Bytes: 9000, Idle: 2500 * time.Millisecond, Class: 1, Rule: -1,
		}, {
			Flow:  packet.Flow{Protocol: packet.UDP, Local: near, LocalPort: 3, Remote: far, RemotePort: 9},
			Local: near, LocalPort: 3, Packets: 20, Bytes: 4000, CallPackets: 9,
			Call: call.Report{Format: "RTP"}, Service: classify.Service{Dropped: 4},
		}}},
		control.FlowBatch{Link: link, Download: true, Reports: []classify.FlowReport{{
			Flow:  packet.Flow{Protocol: packet.UDP, Local: near6, LocalPort: 9, Remote: address("2001:db8::2"), RemotePort: 2},
			Local: near6, LocalPort: 9, Packets: 30, Bytes: 3000, CallPackets: 27,
			Call:    call.Report{Format: "RTP", Audio: true, Measured: true, Loss: 0.015, Jitter: 800 * time.Microsecond},
			Service: classify.Service{Sent: 100, TotalDelay: 2 * time.Millisecond, MaxDelay: 1500 * time.Microsecond},
		}}})
}

func TestFlowsAreFilteredAndSorted(t *testing.T) {
	serveFlows(t)
	for flags, want := range map[string]string{
		"": "321", "--sort bytes": "132", "--sort packets": "231", "--sort loss": "231", "--sort drops": "321", "--sort delay -n 1": "2",
		"--limit 9": "321", "--calls": "32", "--class Default": "1", "--direction download": "2", "--address 10.0.0.0/8": "1",
		"--address 2001:db8::9": "2", "--port 77 --port 2": "21", "--port 9 --direction upload": "3", "--port 8": "",
		"--direction Upload --sort BYTES": "13", "--class \u200evoice": "32",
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
