package classify

import (
	"cmp"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/weir-shaper/weir/packet"
)

// ruleBits has a bit for each rule, in order.
type ruleBits []uint64

func (b ruleBits) set(rule int, on bool) {
	if b[rule/64] &^= 1 << (rule % 64); on {
		b[rule/64] |= 1 << (rule % 64)
	}
}

// point is a value of any field, up to an IPv6 address.
type point struct{ high, low uint64 }

func (p point) compare(other point) int {
	return cmp.Or(cmp.Compare(p.high, other.high), cmp.Compare(p.low, other.low))
}

func pointOf(address *packet.Address) point {
	return point{binary.BigEndian.Uint64(address[:]), binary.BigEndian.Uint64(address[8:])}
}

// span is the points from first to last.
type span struct{ first, last point }

var (
	everyPoint = span{last: point{math.MaxUint64, math.MaxUint64}}
	mappedIPv4 = span{point{low: 0xffff << 32}, point{low: 1<<48 - 1}}
)

// axis tells which rules a value of one field fits. It cuts the field's range
// wherever a rule's span starts or ends (Lakshman and Stiliadis's bit vectors),
// so a look-up takes the logarithm of the rules' number.
type axis struct {
	starts []point
	fits   []ruleBits
}

// newAxis takes the spans that each rule allows; a rule without any allows all.
func newAxis(rules []*Rule, spansOf func(*Rule) []span) (a axis) {
	type edge struct {
		at         point
		rule, step int
	}
	edges := []edge{{}}
	for i, rule := range rules {
		spans := spansOf(rule)
		if len(spans) == 0 {
			spans = []span{everyPoint}
		}
		for _, s := range spans {
			if edges = append(edges, edge{s.first, i, +1}); s.last != everyPoint.last {
				edges = append(edges, edge{s.last.next(), i, -1})
			}
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.at.compare(b.at) })

	open, fitting := make([]int, len(rules)+1), make(ruleBits, len(rules)/64+1)
	known := map[string]ruleBits{}
	for i, e := range edges {
		open[e.rule] += e.step
		if fitting.set(e.rule, open[e.rule] > 0); i+1 < len(edges) && edges[i+1].at == e.at {
			continue
		}
		shared := known[fitting.asKey()]
		if shared == nil {
			shared = slices.Clone(fitting)
			known[shared.asKey()] = shared
		}
		a.starts, a.fits = append(a.starts, e.at), append(a.fits, shared)
	}
	return a
}

// asKey shares its memory with b.
func (b ruleBits) asKey() string { return unsafe.String((*byte)(unsafe.Pointer(&b[0])), 8*len(b)) }

func (p point) next() point {
	if p.low++; p.low == 0 {
		p.high++
	}
	return p
}

func (a *axis) at(p point) ruleBits {
	// The last start that is not above p; the first start is zero.
	first := 0
	for n := len(a.starts); n > 1; n -= n / 2 {
		if s := a.starts[first+n/2]; s.high < p.high || s.high == p.high && s.low <= p.low {
			first += n / 2
		}
	}
	return a.fits[first]
}

func (a *axis) atNumber(n uint64) ruleBits { return a.at(point{low: n}) }

func valueSpans[T ~uint8](values []T) (spans []span) {
	for _, v := range values {
		spans = append(spans, span{point{low: uint64(v)}, point{low: uint64(v)}})
	}
	return spans
}

func rangeSpans(ranges []Range) (spans []span) {
	for _, r := range ranges {
		spans = append(spans, span{point{low: uint64(r.Low)}, point{low: uint64(r.High)}})
	}
	return spans
}

func prefixSpans(prefixes []netip.Prefix) (spans []span) {
	for _, prefix := range prefixes {
		address, hostBits := packet.Address(prefix.Masked().Addr().As16()), prefix.Addr().BitLen()-prefix.Bits()
		first := pointOf(&address)
		s := span{first, point{first.high | (1<<max(0, hostBits-64) - 1), first.low | (1<<hostBits - 1)}}
		if prefix.Addr().Is6() && first == (point{}) && s.last.compare(mappedIPv4.last) >= 0 {
			// An IPv6 prefix holds no IPv4 address.
			spans = append(spans, span{first, point{low: mappedIPv4.first.low - 1}})
			if s.first = mappedIPv4.last.next(); s.last == mappedIPv4.last {
				continue
			}
		}
		spans = append(spans, s)
	}
	return spans
}
