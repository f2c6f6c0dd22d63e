package main

import (
	"io"
	"net/netip"
	"testing"

	"github.com/weir-shaper/weir/internal/control"
)

func TestHalfOfAFlowFindsItAndATenthIsFalse(t *testing.T) {
	address := netip.MustParseAddr("192.0.2.1")
	for _, c := range []struct {
		label, port string
		callPackets int64
		want        score
	}{
		{"media", "5", 50, score{media: 1, found: 1}},
		{"media", "5", 49, score{media: 1}},
		{"media", "6", 100, score{media: 1}},
		{"other", "5", 10, score{other: 1, mistaken: 1}},
		{"other", "5", 9, score{other: 1}},
		{"unsure", "5", 100, score{}},
	} {
		var got score
		labelled := row{"proto": "udp", "src": "192.0.2.1", "sport": c.port, "dst": "192.0.2.1", "dport": "7", "packets": "100", "label": c.label}
		flows := control.Flows{{Proto: "udp", Src: address, SrcPort: 5, Dst: address, DstPort: 7, Packets: 100, CallPackets: c.callPackets}}
		if err := got.judge(labelled, flows, io.Discard); err != nil || got != c.want {
			t.Errorf("%+v: %+v, %v", c, got, err)
		}
	}
}
