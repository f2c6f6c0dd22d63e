package top

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

const (
	// listLength bounds each list of a survey, and so the cost of drawing it.
	listLength = 500
	// callSilence is how long a call may be quiet and still be listed.
	callSilence = 5 * time.Second
)

// The limits beyond which a call is marked. Loss and jitter are the usual ones
// for telephony; the delay is a third of the 150 ms that ITU-T G.114 allows
// from mouth to ear.
const (
	tolerableLossPercent = 1
	tolerableJitter      = 30 * time.Millisecond
	tolerableDelay       = 50 * time.Millisecond
)

// ledger holds every flow's counters at one moment. The zero value has no moment.
type ledger struct {
	at     time.Time
	counts map[flowKey]flowCounts
}

// flowKey is small and free of pointers, which the collector would have to
// follow in a large ledger.
type flowKey struct {
	src, dst         [16]byte
	srcPort, dstPort uint16
	proto            [6]byte // the longest is "icmpv6"
	download         bool
}

type flowCounts struct{ bytes, dropped int64 }

func keyOf(f *control.Flow) flowKey {
	key := flowKey{src: f.Src.As16(), dst: f.Dst.As16(), srcPort: f.SrcPort, dstPort: f.DstPort, download: f.Direction == control.Download}
	copy(key.proto[:], f.Proto)
	return key
}

// survey is who used the link between two ledgers. The zero value is not measured.
type survey struct {
	span  time.Duration
	hosts ranking[host] // the busiest first
	flows ranking[flow] // likewise
	calls ranking[flow] // those in trouble first
}

// ranking is the head of a sorted list, and the length of the whole.
type ranking[T any] struct {
	head  []T
	total int
}

func rank[T any](all []T, compare func(a, b T) int) ranking[T] {
	slices.SortFunc(all, compare)
	return ranking[T]{slices.Clone(all[:min(len(all), listLength)]), len(all)}
}

type host struct {
	address                netip.Addr
	uploadBPS, downloadBPS float64
	flows                  int
}

type flow struct {
	*control.Flow
	bitsPerSecond float64
	dropping      bool // weir dropped some of the call in this span
}

// ends returns the near end, as it is before translation, and the far one.
func (f flow) ends() (local, remote netip.AddrPort) {
	local, remote = netip.AddrPortFrom(f.Src, f.SrcPort), netip.AddrPortFrom(f.Dst, f.DstPort)
	if f.Direction == control.Download {
		local, remote = remote, local
	}
	if f.Local.IsValid() {
		local = netip.AddrPortFrom(f.Local, f.LocalPort)
	}
	return local, remote
}

// trouble names what harms a call, weir's own part first. It is empty if nothing does.
func (f flow) trouble() string {
	arriving := cmp.Or(f.Call.Arriving, &control.Arriving{})
	switch {
	case f.dropping:
		return "drops"
	case microseconds(f.Call.Added.MeanDelayUS) > tolerableDelay:
		return "delay"
	case arriving.LossPercent > tolerableLossPercent:
		return "loss"
	case microseconds(arriving.JitterUS) > tolerableJitter:
		return "jitter"
	}
	return ""
}

// after compares flows listed at a later time with the ledger.
func (l ledger) after(listed control.Flows, at time.Time) (ledger, survey) {
	next := ledger{at, make(map[flowKey]flowCounts, len(listed))}
	span := at.Sub(l.at)
	var active, calls []flow
	for i := range listed {
		f := &listed[i]
		key, now := keyOf(f), flowCounts{bytes: f.Bytes}
		if f.Call != nil {
			now.dropped = f.Call.Added.DroppedPackets
		}
		next.counts[key] = now
		before := l.counts[key]
		if before.bytes > now.bytes { // forgotten, and begun again
			before = flowCounts{}
		}
		measured := flow{f, 8 * float64(now.bytes-before.bytes) / span.Seconds(), now.dropped > before.dropped}
		if now.bytes > before.bytes {
			active = append(active, measured)
		}
		if f.Call != nil && microseconds(f.IdleUS) < callSilence {
			calls = append(calls, measured)
		}
	}
	if l.at.IsZero() {
		return next, survey{}
	}
	return next, survey{span, rank(hostsOf(active), busierHost), detached(rank(active, busierFlow)), detached(rank(calls, worseCall))}
}

// detached copies the flows, so that the long list they point into can be freed.
func detached(flows ranking[flow]) ranking[flow] {
	for i := range flows.head {
		flows.head[i].Flow = new(*flows.head[i].Flow)
	}
	return flows
}

func hostsOf(flows []flow) []host {
	hosts := map[netip.Addr]host{}
	for _, f := range flows {
		local, _ := f.ends()
		h := hosts[local.Addr()]
		h.address = local.Addr()
		h.flows++
		if f.Direction == control.Download {
			h.downloadBPS += f.bitsPerSecond
		} else {
			h.uploadBPS += f.bitsPerSecond
		}
		hosts[h.address] = h
	}
	return slices.Collect(maps.Values(hosts))
}

func busierHost(a, b host) int {
	return cmp.Or(cmp.Compare(b.uploadBPS+b.downloadBPS, a.uploadBPS+a.downloadBPS), a.address.Compare(b.address))
}

func busierFlow(a, b flow) int {
	if a.bitsPerSecond != b.bitsPerSecond {
		return cmp.Compare(b.bitsPerSecond, a.bitsPerSecond)
	}
	return byEnds(a, b)
}

// worseCall ignores rates, so that calls keep their rows.
func worseCall(a, b flow) int {
	return cmp.Or(cmp.Compare(b.trouble(), a.trouble()), byEnds(a, b))
}

func byEnds(a, b flow) int {
	aLocal, aRemote := a.ends()
	bLocal, bRemote := b.ends()
	return cmp.Or(aLocal.Compare(bLocal), aRemote.Compare(bRemote), cmp.Compare(b.Direction, a.Direction))
}
