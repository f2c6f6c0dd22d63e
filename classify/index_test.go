package classify_test

import (
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

func anyOrNone[T any](values []T, fits func(T) bool) bool {
	return len(values) == 0 || slices.ContainsFunc(values, fits)
}

func TestTheIndexFindsTheFirstRuleThatFits(t *testing.T) {
	families := [][]string{
		{"0.0.0.0", "10.0.0.1", "10.0.1.255", "10.128.0.0", "255.255.255.255"},
		{"::", "::1:0:0:0", "2001:db8::1", "2001:db8:0:1::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"},
	}
	prefix := rapid.Custom(func(t *rapid.T) netip.Prefix {
		address := netip.MustParseAddr(rapid.SampledFrom(slices.Concat(families...)).Draw(t, "address"))
		return netip.PrefixFrom(address, rapid.IntRange(0, address.BitLen()).Draw(t, "bits")).Masked()
	})
	port := rapid.SampledFrom([]uint16{0, 1, 80, 81, 65535})
	ports := rapid.Custom(func(t *rapid.T) classify.Range {
		a, b := port.Draw(t, "a"), port.Draw(t, "b")
		return classify.Range{Low: min(a, b), High: max(a, b)}
	})
	rule := rapid.Custom(func(t *rapid.T) classify.Rule {
		return classify.Rule{
			Local: rapid.SliceOfN(prefix, 1, 2).Draw(t, "local"), Remote: rapid.SliceOfN(prefix, 0, 2).Draw(t, "remote"),
			LocalPorts: rapid.SliceOfN(ports, 0, 1).Draw(t, "local ports"), Ports: rapid.SliceOfN(ports, 0, 2).Draw(t, "ports"),
			Protocols: rapid.SliceOfN(rapid.SampledFrom([]uint8{packet.TCP, packet.UDP}), 0, 1).Draw(t, "protocols"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.SampledFrom([]int{1, 5, 64, 130}).Draw(t, "rules")
		rules := rapid.SliceOfN(rule, count, count).Draw(t, "all")
		c := classify.New(append(slices.Collect(slices.Chunk(rules, 1)), nil), classify.Options{})
		for range 30 {
			addresses := rapid.SampledFrom(rapid.SampledFrom(families).Draw(t, "family"))
			from := netip.AddrPortFrom(netip.MustParseAddr(addresses.Draw(t, "from")), port.Draw(t, "port"))
			to := netip.AddrPortFrom(netip.MustParseAddr(addresses.Draw(t, "to")), port.Draw(t, "port"))
			holds := func(end netip.AddrPort) func(classify.Range) bool {
				return func(r classify.Range) bool { return r.Low <= end.Port() && end.Port() <= r.High }
			}
			want := slices.IndexFunc(append(rules, classify.Rule{}), func(r classify.Rule) bool {
				return anyOrNone(r.Local, func(p netip.Prefix) bool { return p.Contains(from.Addr()) }) &&
					anyOrNone(r.Remote, func(p netip.Prefix) bool { return p.Contains(to.Addr()) }) &&
					anyOrNone(r.Protocols, func(p uint8) bool { return p == packet.UDP }) &&
					anyOrNone(r.LocalPorts, holds(from)) && (anyOrNone(r.Ports, holds(from)) || anyOrNone(r.Ports, holds(to)))
			})
			if got := classOf(c, packettest.Spec{From: from.String(), To: to.String()}.Packet(new(packet.Pool))); got != want {
				t.Fatalf("%v to %v: class %d, want %d", from, to, got, want)
			}
		}
	})
}
