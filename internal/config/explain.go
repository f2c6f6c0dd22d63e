package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// explanation spells out one class in figures, a topic to a row.
type explanation struct {
	sched.Class
	link *sched.Config
	text *strings.Builder
}

// row writes lines under one label.
func (e explanation) row(label string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(e.text, "    %-12s %s\n", label, line)
		label = ""
	}
}

func (e explanation) write(rules []classify.Rule) {
	fmt.Fprintf(e.text, "\n  class %s\n", e.Name)
	if len(rules) == 0 {
		e.row("match", "all other traffic")
	} else {
		e.row("match", strings.Split(strings.Join(mapped(rules, describeRule), "\nor "), "\n")...)
	}
	e.police()
	e.row("rate", fmt.Sprintf("%s, priority %d", e.counted(e.Rate, e.RateOnWire), e.Priority))
	e.cost()
	if !e.Ceil.IsZero() {
		e.row("ceil", e.counted(e.Ceil, e.CeilOnWire)+", while other classes leave room")
	}
	if !e.Limit.IsZero() {
		e.row("cluster", "its share of cluster_rate at most; "+FormatRate(e.Limit)+" without Redis")
	}
	if e.Burst != (shaper.Size{}) {
		e.row("burst", savedCredit(e.Burst, e.Rate))
	}
	if e.Prefill > 0 {
		e.row("prefill", fmt.Sprintf("%s, a reserve of %s", FormatTime(e.Prefill), FormatSize(sizeOrTime{time: e.Prefill}.at(e.Rate))))
	}
	e.perHost()
	e.bucket()
	if e.SetDSCP != nil {
		e.row("set_dscp", dscpNames.spell(*e.SetDSCP))
	}
}

// counted spells a rate with what it counts, unless that is whole IP packets.
func (e explanation) counted(rate shaper.Rate, onWire bool) string {
	switch {
	case onWire && e.link.Overhead != shaper.Overhead{}:
		return FormatRate(rate) + " on the wire"
	case e.CountPayload && !onWire && !rate.InPackets():
		return FormatRate(rate) + " of udp-payload"
	}
	return FormatRate(rate)
}

// cost shows the side of the reservation that the rate does not: the wire's, or the packets'.
func (e explanation) cost() {
	var lines []string
	label := "on the wire"
	for _, length := range []shaper.Bytes{largestPacket(e.Class), voicePacket} {
		cost := wireCost(e.Class, e.link.Overhead, length)
		line := fmt.Sprintf("%s in %d-byte packets", formatRoughBits(cost/1000), length)
		switch share := cost / millibits(e.link.Rate, 0); {
		case e.RateOnWire:
			label = "carries"
			line = fmt.Sprintf("%s in %d-byte packets", formatRoughBits(e.carried(length).PerSecond()), length)
		case share > 1:
			line += ", more than the link has"
		default:
			line += fmt.Sprintf(", %s%% of the link", decimal(math.Round(share*1e4)/100))
		}
		lines = append(lines, line)
	}
	e.row(label, lines...)
}

// carried returns the rate of IP packets of one length that the class sends at least.
func (e explanation) carried(length shaper.Bytes) shaper.Rate {
	switch {
	case e.RateOnWire:
		return shaper.BitsPerSecond(e.Rate.PerSecond() * float64(length) / float64(e.link.Overhead.OnWire(length)))
	case e.CountPayload && !e.Rate.InPackets():
		return shaper.BitsPerSecond(e.Rate.PerSecond() * float64(length) / float64(length-udp4Headers))
	}
	return e.Rate
}

func savedCredit(burst shaper.Size, rate shaper.Rate) string {
	return fmt.Sprintf("%s at link speed, saved in %s of idleness", FormatSize(burst), formatSeconds(drainSeconds(burst, rate, fullPacket)))
}

func (e explanation) bucket() {
	policy := overflowNames.spell(e.Overflow)
	if e.Fair {
		policy = "overflow comes out of the longest queue"
		e.row("queue", "fair between hosts, then flows; standing delay is cut by ECN marks or drops")
	}
	if e.Calls {
		e.row("queue", "calls: established flows take turns, and the newest lose when there are too many")
	}
	length := largestPacket(e.Class)
	e.row("bucket", fmt.Sprintf("%s, drains in %s, %s", FormatSize(e.Bucket), formatSeconds(e.slowest(drainSeconds, length)), policy))
	worst := e.worstDelay(length)
	if small := e.worstDelay(voicePacket); e.RateOnWire && e.Bucket.Packets == 0 && small != worst {
		worst += fmt.Sprintf(" (%s in %d-byte packets)", small, voicePacket)
	}
	if e.slowest(worstSeconds, length) > worstSeconds(e.Bucket, e.carried(length), length) {
		worst += " at an even cluster share"
	}
	switch {
	case e.PerHost != nil:
		worst += ", if hosts together fill the bucket"
	case e.Calls && e.Ceil.IsZero():
		worst += ", for a flow alone"
	case e.Fair || e.Calls:
		worst += ", with a full bucket and no borrowing"
	}
	e.row("worst delay", worst)
}

func (e explanation) worstDelay(length shaper.Bytes) string {
	return formatSeconds(e.Prefill.Seconds() + e.slowest(worstSeconds, length))
}

// slowest times the bucket at the reserved rate, or at the cluster's even share if that is less.
func (e explanation) slowest(timed func(shaper.Size, shaper.Rate, shaper.Bytes) float64, length shaper.Bytes) float64 {
	seconds := timed(e.Bucket, e.carried(length), length)
	if e.Limit.IsZero() {
		return seconds
	}
	return max(seconds, timed(e.Bucket, e.Limit, length))
}

func (e explanation) perHost() {
	host := e.PerHost
	if host == nil {
		return
	}
	e.row("per_host", fmt.Sprintf("%s for each %s address (IPv4 /%d, IPv6 /%d)", FormatRate(host.Rate), remoteNames.spell(host.Remote), host.Prefix4, host.Prefix6),
		fmt.Sprintf("bucket %s, worst delay %s while the class has room", FormatSize(host.Bucket), formatSeconds(worstSeconds(host.Bucket, host.Rate, fullPacket))))
	if host.Burst != (shaper.Size{}) {
		e.row("", "burst "+savedCredit(host.Burst, host.Rate))
	}
}

func (e explanation) police() {
	p := e.Police
	if p == nil {
		return
	}
	limit := fmt.Sprintf("admits %s in a window of %s", FormatSize(p.Rate.Over(p.Window)), FormatTime(p.Window))
	switch p.Algorithm {
	case sched.TokenBucket, sched.LeakyMeter:
		limit = fmt.Sprintf("admits a burst of %s, again after %s", FormatSize(p.Burst), formatSeconds(drainSeconds(p.Burst, p.Rate, fullPacket)))
	case sched.FixedWindow:
		limit += ", and up to twice that across an edge"
	case sched.SlidingCounter:
		limit += fmt.Sprintf(", in %d slots", p.Slots)
	case sched.SlidingLog:
	}
	e.row("police", fmt.Sprintf("%s, %s per %s", algorithmNames.spell(p.Algorithm), FormatRate(p.Rate), perNames.spell(p.Per)), limit)
	if p.Per != sched.PerClass {
		e.row("", fmt.Sprintf("for %d at a time; further ones share one policer", p.MaxKeys()))
	}
}

// drainSeconds returns how long a full bucket takes to drain. A size in
// packets holds packets of the given length. The result may exceed a time.Duration.
func drainSeconds(size shaper.Size, rate shaper.Rate, length shaper.Bytes) float64 {
	if rate.InPackets() {
		return float64(max(size.Packets, int64(size.Bytes/smallestPacket), 1)) / rate.PerSecond()
	}
	return float64(size.Bytes+shaper.Bytes(size.Packets)*length) * 8 / rate.PerSecond()
}

// worstSeconds returns the longest that a packet waits: for the others in the
// bucket, and for the one that just left.
func worstSeconds(size shaper.Size, rate shaper.Rate, length shaper.Bytes) float64 {
	if size.Packets == 0 && !rate.InPackets() {
		size.Bytes = max(size.Bytes-smallestPacket, 0) + length
	}
	return drainSeconds(size, rate, length)
}

// formatRoughBits spells a rate to four digits.
func formatRoughBits(perSecond float64) string {
	step := math.Pow(10, math.Floor(math.Log10(perSecond))-3)
	return formatBits(math.Round(perSecond/step) * step)
}

func describeOverhead(o shaper.Overhead) string {
	name := overheadNames.spell(o)
	if o == (shaper.Overhead{}) {
		return name
	}
	if _, err := overheadNames.parse(name); err != nil {
		name = fmt.Sprintf("{ bytes = %d, min = %d, framing = %q }", o.Added, o.Least, framingNames.spell(o.Framing))
	}
	return fmt.Sprintf("%s\n           a packet of %dB costs %dB, one of %dB costs %dB", name, fullPacket, o.OnWire(fullPacket), voicePacket, o.OnWire(voicePacket))
}
