package control

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sort"
	"strings"

	"github.com/weir-shaper/weir/internal/plain"
)

// FlowFilter selects flows. Every field that is set must fit, and a list fits
// when any of its values does.
type FlowFilter struct {
	Classes   []string
	Apps      []string
	Direction string
	Prefixes  []netip.Prefix // at either end, before or after translation
	Ports     []uint16       // likewise
	CallsOnly bool
}

// Fits reports whether the filter selects a flow.
func (s *FlowFilter) Fits(f *Flow) bool {
	return (s.Direction == "" || s.Direction == f.Direction) && (!s.CallsOnly || f.CallPackets > 0) &&
		anyFits(s.Classes, func(name string) bool { return strings.EqualFold(name, f.Class) }) &&
		anyFits(s.Apps, func(name string) bool { return f.Program != nil && plain.Text(name) == f.App }) &&
		anyFits(s.Prefixes, func(p netip.Prefix) bool { return p.Contains(f.Src) || p.Contains(f.Dst) || p.Contains(f.Local) }) &&
		anyFits(s.Ports, func(port uint16) bool {
			return port == f.SrcPort || port == f.DstPort || f.Local.IsValid() && port == f.LocalPort
		})
}

func anyFits[T any](values []T, fits func(T) bool) bool {
	return len(values) == 0 || slices.ContainsFunc(values, fits)
}

// flowOrders maps the name of each order to its comparison.
var flowOrders = map[string]func(a, b *Flow) int{
	"calls":   largestFirst(func(f *Flow) int64 { return min(f.CallPackets, 1) }),
	"bytes":   largestFirst(func(f *Flow) int64 { return f.Bytes }),
	"packets": largestFirst(func(f *Flow) int64 { return f.Packets }),
	"idle":    func(a, b *Flow) int { return cmp.Compare(a.IdleUS, b.IdleUS) },
	"class":   func(a, b *Flow) int { return cmp.Compare(a.Class, b.Class) },
	"loss":    worstArrivalFirst(func(a *Arriving) float64 { return a.LossPercent }),
	"jitter":  worstArrivalFirst(func(a *Arriving) float64 { return float64(a.JitterUS) }),
	"delay":   worstCallFirst(func(c *Call) float64 { return float64(c.Added.MaxDelayUS) }),
	"drops":   worstCallFirst(func(c *Call) float64 { return float64(c.Added.DroppedPackets) }),
}

func largestFirst[T cmp.Ordered](measure func(*Flow) T) func(a, b *Flow) int {
	return func(a, b *Flow) int { return cmp.Compare(measure(b), measure(a)) }
}

func worstCallFirst(measure func(*Call) float64) func(a, b *Flow) int {
	return largestFirst(func(f *Flow) float64 {
		if f.Call == nil {
			return -2 // after every call, even one that is not measured
		}
		return measure(f.Call)
	})
}

func worstArrivalFirst(measure func(*Arriving) float64) func(a, b *Flow) int {
	return worstCallFirst(func(c *Call) float64 {
		if c.Arriving == nil {
			return -1
		}
		return measure(c.Arriving)
	})
}

// FlowOrders returns the names that [Flows.Sort] takes.
func FlowOrders() []string { return slices.Sorted(maps.Keys(flowOrders)) }

// Sort puts the flows in one of the [FlowOrders]. Of equals, the one with the
// most bytes comes first.
func (flows Flows) Sort(order string) {
	compare := flowOrders[order]
	sort.Slice(flows, func(i, j int) bool {
		a, b := &flows[i], &flows[j]
		return cmp.Or(compare(a, b), cmp.Compare(b.Bytes, a.Bytes)) < 0
	})
}
