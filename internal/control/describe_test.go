package control

import (
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
)

var voiceAndRest = &config.Link{
	Schedule: sched.Config{Classes: []sched.Class{{Name: "voice"}, {Name: "rest"}}},
	Rules:    [][]classify.Rule{{{Calls: []call.Kind{call.Audio}}, {DSCPs: []uint8{46}}}, nil},
}

func TestReasonNamesTheRuleOrTheCall(t *testing.T) {
	audio := call.Report{Format: "RTP", Audio: true, PacketsPerSecond: 49.9}
	for want, report := range map[string]classify.FlowReport{
		"no rule fits":                   {Class: 1, Rule: -1},
		"rule 2 of class voice: dscp EF": {Rule: 1},
		"RTP audio, 50 packets/s":        {Call: audio, CallPackets: 9},
		"rule 2 of class voice: dscp EF; RTP audio, 50 packets/s": {Rule: 1, Call: audio, CallPackets: 9},
	} {
		if got := NewFlowDescriber(voiceAndRest, false).Describe(&report).Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDownloadBehindNATHasTheNamesThatScriptsUse(t *testing.T) {
	address := func(text string) packet.Address { return netip.MustParseAddr(text).As16() }
	flow := NewFlowDescriber(voiceAndRest, true).Describe(&classify.FlowReport{
		Flow:  packet.Flow{Local: address("192.0.2.1"), LocalPort: 1, Remote: address("203.0.113.2"), RemotePort: 2, Protocol: packet.UDP, HasPorts: true},
		Local: address("10.0.0.3"), LocalPort: 3, Packets: 10, Bytes: 2000, Idle: time.Millisecond, CallPackets: 9,
		Call:    call.Report{Format: "RTP", Audio: true, Video: true, PacketsPerSecond: 50, Measured: true, Loss: 0.25, Jitter: 2 * time.Millisecond},
		Service: classify.Service{Sent: 8, Dropped: 1, TotalDelay: 4 * time.Millisecond, MaxDelay: 3 * time.Millisecond},
	})
	const want = `{"proto":"udp","src":"203.0.113.2","src_port":2,"dst":"192.0.2.1","dst_port":1,"direction":"download",` +
		`"local":"10.0.0.3","local_port":3,"packets":10,"bytes":2000,"idle_us":1000,"class":"voice","reason":"RTP audio+video, 50 packets/s",` +
		`"call_packets":9,"call":{"format":"RTP","kind":"audio+video","packets_per_second":50,"arriving":{"loss_percent":25,"jitter_us":2000},` +
		`"added":{"mean_delay_us":500,"max_delay_us":3000,"dropped_packets":1}}}`
	if got, err := json.Marshal(flow); string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}
