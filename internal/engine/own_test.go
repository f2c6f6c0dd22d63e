package engine_test

import (
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/packet/packettest"
)

func TestOnlyTheSparedConnectionPassesABusyLink(t *testing.T) {
	const local, server = "192.0.2.1:40000", "203.0.113.1:6379"
	cfg, err := config.Source{Flags: map[string][]string{"upload": {"1mbit"}}}.Load()
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(cfg.Upload, classify.Options{})
	e.Spare(40000, netip.MustParseAddrPort(server))
	for _, c := range []struct {
		name   string
		spec   packettest.Spec
		passes bool
	}{
		{"the packet that takes the link", packettest.Spec{Length: 1500}, true},
		{"another port", packettest.Spec{From: "192.0.2.1:40001", To: server, TCP: &layers.TCP{}}, false},
		{"another server", packettest.Spec{From: local, To: "203.0.113.2:6379", TCP: &layers.TCP{}}, false},
		{"UDP", packettest.Spec{From: local, To: server}, false},
		{"the connection", packettest.Spec{From: local, To: server, TCP: &layers.TCP{}}, true},
	} {
		e.Enqueue(0, e.Pool.Copy(nil, c.spec.Bytes()))
		if p, _ := e.Dequeue(0); (p != nil) != c.passes {
			t.Errorf("%s: passed at once is %v, want %v", c.name, p != nil, c.passes)
		}
	}
}
