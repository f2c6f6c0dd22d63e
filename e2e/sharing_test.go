package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// sharingCounters is the part of a class's status that tells how it shares the link.
type sharingCounters struct {
	Name      string `json:"name"`
	Dropped   int64  `json:"dropped_packets"`
	Marked    int64  `json:"marked_packets"`
	Underruns int64  `json:"underruns"`
}

func uploadClass(t *testing.T, daemon *lab.Daemon, name string) sharingCounters {
	t.Helper()
	text, err := daemon.Ask("status", "--json")
	must(t, err)
	var status struct {
		Upload struct {
			Classes []sharingCounters `json:"classes"`
		} `json:"upload"`
	}
	must(t, json.Unmarshal([]byte(text), &status))
	i := slices.IndexFunc(status.Upload.Classes, func(c sharingCounters) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no class %q in %s", name, text)
	}
	return status.Upload.Classes[i]
}

// spacedBy checks that the usual gap is within a fraction of the one wanted.
func spacedBy(what string, arrivals traffic.Arrivals, want time.Duration, tolerance float64) error {
	if gap := medianGap(arrivals); math.Abs(float64(gap)/float64(want)-1) > tolerance {
		return fmt.Errorf("%s: gaps of %v between %d packets, want %v", what, gap, len(arrivals), want)
	}
	return nil
}

func uploadBriefly(l *lab.Lab, port uint16, schedule traffic.Schedule) traffic.Stream {
	stream := traffic.Upload(l, lab.Server4, port, schedule)
	stream.Linger = 200 * ms
	return stream
}

func TestIdleCapacityIsLentAndTakenBack(t *testing.T) {
	l := labtest.Up(t)
	startStreamClass(t, l, "4mbit", "rate = '1mbit'\nceil = '100%'\n[[class]]\nname = 'owner'\nrate = '3mbit'")
	despiteStalls(t, func() error {
		traces, err := traffic.RunAll(t.Context(),
			uploadBriefly(l, streamPort, traffic.Constant(6*traffic.Mbit, 2400*ms, 1000)),
			uploadBriefly(l, streamPort+1, traffic.Constant(4*traffic.Mbit, 800*ms, 1000).Later(800*ms)))
		must(t, err)
		borrower, owner := traces[0].Arrivals, traces[1].Arrivals
		// A packet of 1000 bytes takes 8 ms at 1 Mbit/s.
		return cmp.Or(
			spacedBy("borrowing", borrower.Between(100*ms, 700*ms), 2*ms, 0.1),
			spacedBy("beside the owner", borrower.Between(900*ms, 1500*ms), 8*ms, 0.1),
			spacedBy("the owner", owner, 8*ms/3, 0.1),
			spacedBy("borrowing again", borrower.Between(1800*ms, 2300*ms), 2*ms, 0.1))
	})
}

func TestOnlyBurstSavesCreditOverAPause(t *testing.T) {
	// A packet of 1000 bytes takes 0.8 ms on the link, and 8 ms in the class.
	for burst, firstGap := range map[string]time.Duration{"0": 8 * ms, "30kB": 8 * ms / 10} {
		t.Run(burst, func(t *testing.T) {
			l := labtest.Up(t)
			startStreamClass(t, l, "10mbit", "rate = '1mbit'\nbucket = '100kB'\nburst = '"+burst+"'")
			despiteStalls(t, func() error {
				trace := labtest.Send(t, traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(400*ms, 70, 1000)))
				if trace.Lost() != 0 {
					t.Fatalf("%d packets were lost", trace.Lost())
				}
				return cmp.Or(spacedBy("at first", trace.Arrivals[:30], firstGap, 0.2), spacedBy("later", trace.Arrivals[40:], 8*ms, 0.05))
			})
		})
	}
}

func TestPrefillEvensOutAStreamAndCountsItsUnderrun(t *testing.T) {
	// 100 bytes of payload every 4 ms; counted with their headers, they would take 5.12 ms.
	frames := traffic.Constant(256*traffic.Kbit, time.Second, 128).Batched(100 * ms)
	despiteStalls(t, func() error {
		l := labtest.Up(t)
		daemon := startStreamClass(t, l, "10mbit", "rate = '200kbit'\ncount = 'udp-payload'\nprefill = '300ms'\nbucket = '1s'")
		// The second part comes 100 ms after the first has run dry.
		trace := labtest.Send(t, traffic.Upload(l, lab.Server4, streamPort, slices.Concat(frames, frames[:25].Later(1400*ms))))
		if underruns := uploadClass(t, daemon, "stream").Underruns; trace.Lost() != 0 || underruns != 1 {
			return fmt.Errorf("%d lost and %d underruns, want 0 and 1", trace.Lost(), underruns)
		}
		first := trace.Arrivals[:len(frames)]
		if least := first.Delays().Percentile(1); least < 290*ms {
			return fmt.Errorf("packets waited only %v", least)
		}
		return spacedBy("the stream", first, 4*ms, 0.03)
	})
}

func TestEachHostBehindNATHasItsOwnBucket(t *testing.T) {
	a := newAttachLab(t, homeFirewall)
	a.attach(bothWays + "[[class]]\nname = 'hosts'\nrate = '100%'\nper_host = { key = 'local', rate = '1mbit', bucket = '100kB' }")
	from := func(host netip.Addr, packets int) traffic.Stream {
		stream := traffic.Upload(a.Lab, lab.Server4, 0, traffic.Burst(0, packets, 1000))
		stream.Source = netip.AddrPortFrom(host, 0)
		return stream
	}
	despiteStalls(t, func() error {
		traces, err := traffic.RunAll(t.Context(), from(lab.Client4, 80), from(lab.Client4.Next(), 40), from(lab.Client4.Next(), 40))
		must(t, err)
		alone, twoFlows := traces[0].Arrivals, slices.Concat(traces[1].Arrivals, traces[2].Arrivals)
		slices.SortFunc(twoFlows, func(a, b traffic.Arrival) int { return a.Arrived.Compare(b.Arrived) })
		if len(alone) != 80 || len(twoFlows) != 80 {
			return fmt.Errorf("%d and %d packets arrived, want 80 of each host", len(alone), len(twoFlows))
		}
		// Each host takes 632 ms. In one bucket they would take twice that, and one for each flow would halve it.
		start := alone[0].Sent
		for _, host := range []traffic.Arrivals{alone, twoFlows} {
			if took := host[79].Arrived.Sub(start); took < 550*ms || took > 900*ms {
				return fmt.Errorf("a host took %v", took)
			}
		}
		return nil
	})
}

func TestPolicerPassesItsLimitAndDropsTheRest(t *testing.T) {
	// Either admits 20 packets, and no more for 50 s at least.
	for _, keys := range []string{"algorithm = 'token-bucket', burst = '20packets'", "algorithm = 'sliding-log', window = '1000s'"} {
		l := labtest.Up(t)
		daemon := startStreamClass(t, l, "10mbit", "rate = '5mbit'\npolice = { rate = '0.02pps', per = 'remote', "+keys+" }")
		for _, server := range servers {
			if got := labtest.Send(t, traffic.Upload(l, server, streamPort, traffic.Burst(0, 50, 200))).Arrivals; len(got) != 20 || got[19].Number != 19 {
				t.Errorf("%s: %d packets reached %v, want the first 20", keys, len(got), server)
			}
		}
		if class := awaitReceived(t, daemon, 100); class.Drops["policed"] != 60 || class.DroppedPackets != 60 {
			t.Errorf("%s: counted %+v", keys, class)
		}
	}
}

func TestOverheadIsChargedToTheLink(t *testing.T) {
	// What a packet of 100 bytes costs: Ethernet adds 38, and 148 bytes need four ATM cells.
	for line, onWire := range map[string]int64{"": 138, "overhead = 'none'": 100, "overhead = 'conservative'": 4 * 53} {
		a := newAttachLab(t, "")
		a.attach("upload = '200kbit'\n" + line + "\n[[class]]\nname = 'all'\nrate = '100%'\nbucket = '100packets'")
		despiteStalls(t, func() error {
			trace := labtest.Send(t, traffic.Upload(a.Lab, lab.Server4, streamPort, traffic.Burst(0, 60, 100)))
			return spacedBy(line, trace.Arrivals, (200 * traffic.Kbit).Time(onWire), 0.03)
		})
	}
}

func TestSetDSCPKeepsECNBitsAndChecksums(t *testing.T) {
	a := newAttachLab(t, "")
	checkChecksums(t, a.Lab)
	labtest.Shell(t, a.Server, `nft 'add table inet seen; add chain inet seen in { type filter hook input priority 0; }
		add rule inet seen in meta l4proto udp ip dscp af41 ip ecn ect1 counter
		add rule inet seen in meta l4proto udp ip6 dscp af41 ip6 ecn ect1 counter'`)
	a.attach("upload = '100mbit'\n[[class]]\nname = 'all'\nrate = '100%'\nset_dscp = 'AF41'")
	const efWithECT1 = 46<<2 | 1
	for i, option := range [][2]int{{unix.IPPROTO_IP, unix.IP_TOS}, {unix.IPPROTO_IPV6, unix.IPV6_TCLASS}} {
		sender, receiver := udpPair(t, a.Client, a.Server, netip.AddrPortFrom(servers[i], streamPort))
		raw, err := sender.SyscallConn()
		must(t, err)
		must(t, raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), option[0], option[1], efWithECT1) }))
		must(t, err)
		_, err = sender.Write(randomBytes(500))
		must(t, err)
		wantDatagram(t, receiver, randomBytes(500))
		wantSameFile(t, traffic.Bulk{From: a.Client, To: a.Server, Destination: netip.AddrPortFrom(servers[i], 0)}, 1<<20)
	}
	if seen := labtest.Shell(t, a.Server, "nft list table inet seen"); strings.Count(seen, "packets 1 ") != 2 {
		t.Errorf("want one packet of each family with AF41 and its ECN bits:\n%s", seen)
	}
}

func TestFairQueueMarksAnECNFlowAndDropsFromAnother(t *testing.T) {
	for name, ecn := range map[string]int{"with ECN": 1, "without": 0} {
		t.Run(name, func(t *testing.T) {
			despiteStalls(t, func() error {
				a := newAttachLab(t, "")
				labtest.Shell(t, a.Client, fmt.Sprintf("echo %d >/proc/sys/net/ipv4/tcp_ecn", ecn))
				daemon := a.attach("upload = '10mbit'")
				_, err := traffic.Bulk{From: a.Client, To: a.Server, Destination: netip.AddrPortFrom(lab.Server4, 0)}.Run(t.Context(), 2*time.Second)
				must(t, err)
				wantMarks := ecn == 1
				if class := uploadClass(t, daemon, "default"); (class.Marked > 0) != wantMarks || (class.Dropped > 0) == wantMarks {
					return fmt.Errorf("counted %+v", class)
				}
				return nil
			})
		})
	}
}
