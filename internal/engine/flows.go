package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/packet"
)

var protocolNames = map[uint8]string{packet.TCP: "tcp", packet.UDP: "udp", packet.ICMP: "icmp", packet.ICMPv6: "icmpv6"}

// DescribeFlow puts a classifier's report into words. For many flows, a
// [FlowDescriber] is faster.
func DescribeFlow(link *config.Link, download bool, report *classify.FlowReport) control.Flow {
	return NewFlowDescriber(link, download).Describe(report)
}

// FlowDescriber describes the flows of one direction, and spells each rule once.
type FlowDescriber struct {
	link     *config.Link
	download bool
	rules    map[*classify.Rule]string
}

// NewFlowDescriber returns a describer for the flows of an engine made from link.
func NewFlowDescriber(link *config.Link, download bool) *FlowDescriber {
	return &FlowDescriber{link, download, map[*classify.Rule]string{}}
}

// Describe puts a classifier's report into words.
func (d *FlowDescriber) Describe(report *classify.FlowReport) control.Flow {
	key := &report.Flow
	flow := control.Flow{
		Proto: protocolNames[key.Protocol], Direction: control.Upload,
		Src: key.Local.Addr(), SrcPort: key.LocalPort, Dst: key.Remote.Addr(), DstPort: key.RemotePort,
		Packets: report.Packets, Bytes: report.Bytes, IdleUS: report.Idle.Microseconds(),
		Class: d.link.Schedule.Classes[report.Class].Name, CallPackets: report.CallPackets, Call: describeCall(report),
	}
	if flow.Proto == "" {
		flow.Proto = strconv.Itoa(int(key.Protocol))
	}
	if d.download {
		flow.Direction = control.Download
		flow.Src, flow.SrcPort, flow.Dst, flow.DstPort = flow.Dst, flow.DstPort, flow.Src, flow.SrcPort
	}
	if report.Local != key.Local || report.LocalPort != key.LocalPort {
		flow.Local, flow.LocalPort = report.Local.Addr(), report.LocalPort
	}
	flow.Reason = d.reason(report, flow.Call)
	return flow
}

// reason names the rule that chose the class, and the call if there is one. A
// rule that asks only for a call says nothing more, and is left out.
func (d *FlowDescriber) reason(report *classify.FlowReport, media *control.Call) string {
	why, onlyCall := "no rule fits", false
	if report.Rule >= 0 {
		rule := &d.link.Rules[report.Class][report.Rule]
		if why = d.rules[rule]; why == "" {
			why = fmt.Sprintf("rule %d of class %s: %s", report.Rule+1, d.link.Schedule.Classes[report.Class].Name, config.SummarizeRule(*rule))
			d.rules[rule] = why
		}
		onlyCall = media != nil && asksOnlyForMedia(*rule)
	}
	if media == nil {
		return why
	}
	words := media.Format + " " + media.Kind
	if format, wrapper, wrapped := strings.Cut(media.Format, " behind "); wrapped {
		words = format + " " + media.Kind + " behind " + wrapper
	}
	if media.PacketsPerSecond > 0 {
		words += fmt.Sprintf(", %.0f packets/s", media.PacketsPerSecond)
	}
	if onlyCall {
		return words
	}
	return why + "; " + words
}

func asksOnlyForMedia(rule classify.Rule) bool {
	kinds := rule.Calls
	rule.Calls = nil
	return config.SummarizeRule(rule) == "" && !slices.Contains(kinds, call.None) &&
		(slices.Contains(kinds, call.Audio) || slices.Contains(kinds, call.Video))
}

func describeCall(report *classify.FlowReport) *control.Call {
	seen, service := &report.Call, &report.Service
	if report.CallPackets == 0 || seen.Format == "" {
		return nil
	}
	media := &control.Call{Format: seen.Format, Kind: "audio", PacketsPerSecond: seen.PacketsPerSecond, Added: control.Added{
		MeanDelayUS:    service.TotalDelay.Microseconds() / cmp.Or(service.Sent, 1),
		MaxDelayUS:     service.MaxDelay.Microseconds(),
		DroppedPackets: service.Dropped,
	}}
	switch {
	case seen.Audio && seen.Video:
		media.Kind = "audio+video"
	case seen.Video:
		media.Kind = "video"
	}
	if seen.Measured {
		media.Arriving = &control.Arriving{LossPercent: 100 * seen.Loss, JitterUS: seen.Jitter.Microseconds()}
	}
	return media
}
