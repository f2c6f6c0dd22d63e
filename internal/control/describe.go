package control

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/plain"
	"github.com/weir-shaper/weir/packet"
)

var protocolNames = map[uint8]string{packet.TCP: "tcp", packet.UDP: "udp", packet.ICMP: "icmp", packet.ICMPv6: "icmpv6"}

// FlowDescriber puts the flows of one direction into words. It holds all that
// this takes, so that a daemon can send it, and leave the work to its client.
type FlowDescriber struct {
	Download bool
	Classes  []classWords
}

type classWords struct {
	Name  string
	Rules []ruleWords
}

type ruleWords struct {
	Text      string
	OnlyMedia bool
}

// NewFlowDescriber returns a describer for the flows of an engine made from link.
func NewFlowDescriber(link *config.Link, download bool) *FlowDescriber {
	d := &FlowDescriber{Download: download}
	for i, rules := range link.Rules {
		class := classWords{Name: link.Schedule.Classes[i].Name}
		for j, rule := range rules {
			text := fmt.Sprintf("rule %d of class %s: %s", j+1, class.Name, config.SummarizeRule(rule))
			class.Rules = append(class.Rules, ruleWords{text, asksOnlyForMedia(rule)})
		}
		d.Classes = append(d.Classes, class)
	}
	return d
}

// Describe puts a classifier's report into words.
func (d *FlowDescriber) Describe(report *classify.FlowReport) Flow {
	key := &report.Flow
	flow := Flow{
		Proto: protocolNames[key.Protocol], Direction: Upload,
		Src: key.Local.Addr(), SrcPort: key.LocalPort, Dst: key.Remote.Addr(), DstPort: key.RemotePort,
		Packets: report.Packets, Bytes: report.Bytes, IdleUS: report.Idle.Microseconds(),
		Class: d.Classes[report.Class].Name, CallPackets: report.CallPackets, Call: describeCall(report),
	}
	if flow.Proto == "" {
		flow.Proto = strconv.Itoa(int(key.Protocol))
	}
	if d.Download {
		flow.Direction = Download
		flow.Src, flow.SrcPort, flow.Dst, flow.DstPort = flow.Dst, flow.DstPort, flow.Src, flow.SrcPort
	}
	if report.Local != key.Local || report.LocalPort != key.LocalPort {
		flow.Local, flow.LocalPort = report.Local.Addr(), report.LocalPort
	}
	if o := report.Owner; o != nil {
		flow.Program = &Program{App: plain.Text(o.Name), PID: o.PID, UID: o.UID, Cgroup: plain.Text(o.Cgroup)}
	}
	flow.Reason = d.reason(report, flow.Call)
	return flow
}

// reason names the rule that chose the class, and the call if there is one. A
// rule that asks only for a call says nothing more, and is left out.
func (d *FlowDescriber) reason(report *classify.FlowReport, media *Call) string {
	why, onlyCall := "no rule fits", false
	if rules := d.Classes[report.Class].Rules; report.Rule >= 0 && report.Rule < len(rules) {
		why, onlyCall = rules[report.Rule].Text, rules[report.Rule].OnlyMedia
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

func describeCall(report *classify.FlowReport) *Call {
	seen, service := &report.Call, &report.Service
	if report.CallPackets == 0 || seen.Format == "" {
		return nil
	}
	media := &Call{Format: seen.Format, Kind: "audio", PacketsPerSecond: seen.PacketsPerSecond, Added: Added{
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
		media.Arriving = &Arriving{LossPercent: 100 * seen.Loss, JitterUS: seen.Jitter.Microseconds()}
	}
	return media
}
