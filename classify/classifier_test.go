package classify_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

type ranges = []classify.Range

func ExampleClassifier() {
	names := []string{"sip", "rest"}
	c := classify.New([][]classify.Rule{{{Ports: ranges{{Low: 5060, High: 5061}}}}, nil}, classify.Options{})
	var pool packet.Pool
	for _, to := range []string{"203.0.113.1:5060", "203.0.113.1:443"} {
		var verdict classify.Verdict
		c.Classify(0, packettest.Spec{To: to}.Packet(&pool), &verdict)
		fmt.Println(to, names[verdict.Class])
	}
	// Output:
	// 203.0.113.1:5060 sip
	// 203.0.113.1:443 rest
}

// classOf returns -1 for a packet that is held.
func classOf(c *classify.Classifier, p *packet.Packet) int {
	v := classify.Verdict{Class: -1}
	c.Classify(0, p, &v)
	return v.Class
}

func prefixes(s string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(s)} }

func TestEachKeyOfARuleMustFit(t *testing.T) {
	spec := packettest.Spec{From: "192.0.2.1:1000", To: "203.0.113.1:2000", TrafficClass: 46 << 2, TCP: &layers.TCP{}, Length: 300}
	for want, rules := range [][]classify.Rule{{
		{Protocols: []uint8{packet.UDP, packet.TCP}}, {Local: prefixes("192.0.2.0/24")}, {Remote: prefixes("203.0.113.1/32")},
		{LocalPorts: ranges{{1000, 1000}}}, {RemotePorts: ranges{{1, 2}, {1500, 2000}}}, {Ports: ranges{{1000, 1000}}},
		{Ports: ranges{{2000, 2000}}}, {DSCPs: []uint8{46}, Sizes: ranges{{0, 300}}},
	}, {
		{Protocols: []uint8{packet.UDP}}, {Local: prefixes("203.0.113.0/24")}, {Remote: prefixes("::/0")},
		{LocalPorts: ranges{{2000, 2000}}}, {RemotePorts: ranges{{1000, 1999}}}, {Ports: ranges{{1001, 1999}}},
		{DSCPs: []uint8{0}}, {DSCPs: []uint8{46}, Sizes: ranges{{0, 299}}},
	}} {
		for _, rule := range rules {
			if class := classOf(classify.New([][]classify.Rule{{rule}, nil}, classify.Options{}), spec.Packet(new(packet.Pool))); class != want {
				t.Errorf("%+v: class %d, want %d", rule, class, want)
			}
		}
	}
}

func TestCachedClassFollowsEachPacketsSizeAndMark(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, dscp := rapid.Uint16Range(28, 60), rapid.Uint8Range(0, 2)
		classes := make([][]classify.Rule, 5)
		for i := range 4 {
			low := size.Draw(t, "low")
			classes[i] = []classify.Rule{{Sizes: ranges{{low, max(low, size.Draw(t, "high"))}}, DSCPs: []uint8{dscp.Draw(t, "a"), dscp.Draw(t, "b")}}}
		}
		var pool packet.Pool
		c := classify.New(classes, classify.Options{})
		for range 50 {
			length, mark := size.Draw(t, "length"), dscp.Draw(t, "mark")
			want := slices.IndexFunc(classes, func(r []classify.Rule) bool {
				return r == nil || r[0].Sizes[0].Low <= length && length <= r[0].Sizes[0].High && slices.Contains(r[0].DSCPs, mark)
			})
			if got := classOf(c, packettest.Spec{Length: int(length), TrafficClass: mark << 2}.Packet(&pool)); got != want {
				t.Fatalf("class %d, want %d", got, want)
			}
		}
	})
}

// sorter feeds a classifier as its documentation asks.
type sorter struct {
	*classify.Classifier
	pool    packet.Pool
	classes []int
	packets [][]byte
}

func (s *sorter) sort(now time.Duration, p *packet.Packet) {
	for ; p != nil; p = s.Released(now) {
		if v := (classify.Verdict{}); s.Classify(now, p, &v) {
			s.classes, s.packets = append(s.classes, v.Class), append(s.packets, p.IP())
		}
	}
}

var largeSIP = [][]classify.Rule{{{Ports: ranges{{5060, 5060}}, Sizes: ranges{{1000, 1500}}}}, nil}

func TestFragmentsInAnyOrderTakeTheClassOfTheFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := rapid.SampledFrom([]packettest.Spec{
			{To: "203.0.113.1:5060", Length: 4000},
			{From: "[2001:db8::1]:1", To: "[2001:db8::2]:5060", Length: 4000},
		}).Draw(t, "family")
		fragments := rapid.Permutation(packettest.Fragments(spec.Bytes(), 1200, 9)).Draw(t, "order")
		s := sorter{Classifier: classify.New(largeSIP, classify.Options{})}
		for _, ip := range fragments {
			s.sort(0, s.pool.Copy(nil, ip))
		}
		if !slices.Equal(s.classes, []int{0, 0, 0, 0}) || !slices.EqualFunc(s.packets, fragments, slices.Equal) {
			t.Fatalf("classes %v, or the order changed", s.classes)
		}
	})
}

func TestFragmentsWithoutAFirstAllReachTheLastClass(t *testing.T) {
	const count = 5000
	s := sorter{Classifier: classify.New(largeSIP, classify.Options{})}
	ip := packettest.Spec{To: "203.0.113.1:5060", Length: 2400}.Bytes()
	for id := range uint16(count) {
		s.sort(0, s.pool.Copy(nil, packettest.Fragments(ip, 1200, id)[1]))
	}
	if held := count - len(s.classes); held == 0 || held > 1024 || s.WakeAt() != classify.MaxHold {
		t.Fatalf("%d held until %v", held, s.WakeAt())
	}
	s.sort(classify.MaxHold, s.Released(classify.MaxHold))
	if len(s.classes) != count || slices.Contains(s.classes, 0) {
		t.Errorf("%d classified, some in class 0: %v", len(s.classes), slices.Contains(s.classes, 0))
	}
}

func TestWhatCannotBeParsedIsCountedAndTakesTheLastClass(t *testing.T) {
	c := classify.New([][]classify.Rule{{{}}, nil}, classify.Options{})
	if class := classOf(c, new(packet.Pool).Copy(nil, []byte("no IP packet"))); class != 1 || c.Unparsed() != 1 {
		t.Errorf("class %d, %d counted", class, c.Unparsed())
	}
}

func TestFlowTableIsBoundedAndAges(t *testing.T) {
	var pool packet.Pool
	c, ip := classify.New([][]classify.Rule{nil}, classify.Options{}), packettest.Spec{}.Bytes()
	for i := range 2 * classify.MaxFlows {
		ip[13], ip[14], ip[15] = byte(i>>16), byte(i>>8), byte(i) // the source address
		p := pool.Copy(nil, ip)
		classOf(c, p)
		pool.Release(p)
	}
	if c.Flows() != classify.MaxFlows {
		t.Errorf("%d flows", c.Flows())
	}
	for range 2000 {
		c.Age(classify.FlowTimeout + 1)
	}
	if c.Flows() != 0 {
		t.Errorf("%d flows are left", c.Flows())
	}
}
