package replay

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket/layers"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/plain"
	"github.com/weir-shaper/weir/shaper"
)

const (
	finished control.State = "finished"
	// shownFlows is how many flows the table lists.
	shownFlows = 20
	// reportBatch is how many flows are fetched from a classifier at a time.
	reportBatch = 256
)

// Result is the state after the last packet has left. Scripts rely on its JSON names.
type Result struct {
	State    control.State `json:"state"`
	Upload   control.Link  `json:"upload"`
	Download control.Link  `json:"download"`

	// Packets counts all records, and the next two those with an IP packet.
	Packets   int64 `json:"packets"`
	IPPackets int64 `json:"ip_packets"`
	IPBytes   int64 `json:"ip_bytes"`
	// UnstatedBytes were played too, but are not in IPBytes, which sums what the
	// headers say: an offload had left their length at zero.
	UnstatedBytes int64 `json:"unstated_bytes"`
	// UnshapedPackets were exempt, or went in a direction that is not shaped.
	UnshapedPackets int64 `json:"unshaped_packets"`
	// UnknownLinkPackets are records of a link type that is not decoded.
	UnknownLinkPackets int64 `json:"unknown_link_packets"`
	// DurationUS runs from the first arrival to the last departure.
	DurationUS int64 `json:"duration_us"`
	// Flows has the calls first, and then the largest.
	Flows control.Flows `json:"flows"`

	unknownLink layers.LinkType
	// oversized counts the packets that were played whole though Ethernet could not carry them.
	oversized int64
	histories []history
}

func (r *Result) count(record *capture.Record) {
	r.Packets++
	if record.UnknownLink {
		r.UnknownLinkPackets++
		r.unknownLink = record.Link
	} else if record.IP != nil {
		r.IPPackets++
		r.IPBytes += int64(record.StatedLength)
		r.UnstatedBytes += int64(record.Length - record.StatedLength)
	}
}

func (p *player) conclude() {
	r := &p.result
	r.State, r.DurationUS, r.Flows = finished, p.now.Microseconds(), control.Flows{}
	for _, l := range p.lanes {
		status := engine.NewStatus(l.link)
		switch l.Count(&status); {
		case l.bypass != "":
			r.UnshapedPackets += status.Classes[0].ReceivedPackets
		case l.download:
			r.Download = status
		default:
			r.Upload = status
		}
		r.histories = append(r.histories, l.histories(p.now)...)
		p.listFlows(l)
	}
	// Ties keep the order of first appearance.
	slices.SortStableFunc(r.Flows, func(a, b control.Flow) int {
		return cmp.Or(cmp.Compare(min(b.CallPackets, 1), min(a.CallPackets, 1)), cmp.Compare(b.Bytes, a.Bytes))
	})
}

func (p *player) listFlows(l *lane) {
	describer := control.NewFlowDescriber(l.link, l.download)
	reports := make([]classify.FlowReport, reportBatch)
	flows := slices.Grow(p.result.Flows, l.Classifier.Flows())
	for cursor, more := 0, true; more; {
		n, next := l.Classifier.Report(p.now, cursor, reports)
		cursor, more = next, next != 0
		for i := range n {
			flow := describer.Describe(&reports[i])
			flow.Reason = cmp.Or(l.bypass, flow.Reason)
			flows = append(flows, flow)
		}
	}
	p.result.Flows = flows
}

// WriteJSON writes the result for a program to read.
func (r *Result) WriteJSON(w io.Writer) error { return plain.WriteJSON(w, r) }

// WriteTable writes the result for a person to read.
func (r *Result) WriteTable(w io.Writer) error {
	var text bytes.Buffer // which takes any write
	fmt.Fprintf(&text, "capture: %d packets, %d of them IP (%d bytes), over %.3f s\n", r.Packets, r.IPPackets, r.IPBytes, float64(r.DurationUS)/1e6)
	if r.UnknownLinkPackets > 0 {
		fmt.Fprintf(&text, "skipped: %d packets of link types that are not supported, such as %d\n", r.UnknownLinkPackets, r.unknownLink)
	}
	if r.UnshapedPackets > 0 {
		fmt.Fprintf(&text, "unshaped: %d packets, exempt or in a direction without a rate (packets to --local are download, all others upload)\n", r.UnshapedPackets)
	}
	if r.oversized > 0 {
		fmt.Fprintf(&text, "oversized: %d packets are longer than %d bytes; if offloads merged them, give --mtu %[2]d\n", r.oversized, shaper.FullPacket)
	}
	_ = control.Status{State: r.State, Upload: r.Upload, Download: r.Download}.WriteTable(&text)
	if len(r.Flows) > 0 {
		text.WriteByte('\n')
		_ = r.Flows[:min(len(r.Flows), shownFlows)].WriteTable(&text)
	}
	if len(r.Flows) > shownFlows {
		fmt.Fprintf(&text, "and %d more flows, which --json lists\n", len(r.Flows)-shownFlows)
	}
	_, err := text.WriteTo(w)
	return err
}
