package engine

import (
	"cmp"
	"slices"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/packet/table"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const tablesOfLink, tablesOfClass = 3, 3

// NewStatus returns a link's status with every counter at zero.
func NewStatus(link *config.Link) control.Link {
	var status control.Link
	for i, class := range link.Schedule.Classes {
		described := control.Class{Name: class.Name, Queue: "fifo"}
		if class.Fair {
			described.Queue = "fair"
		} else if class.Calls {
			described.Queue = "calls"
		}
		if i < len(link.Builtin) && !link.Builtin[i] {
			described.Rules = describeRules(link.Rules[i])
		}
		status.Classes = append(status.Classes, described)
	}
	return status
}

func describeRules(rules []classify.Rule) (described []control.Rule) {
	for _, rule := range rules {
		described = append(described, control.Rule{Text: config.SummarizeRule(rule)})
	}
	return described
}

// CopyStatus returns a status from [NewStatus] again, without spelling its rules.
func CopyStatus(blank control.Link) control.Link {
	blank.Classes = slices.Clone(blank.Classes)
	blank.Tables = make([]control.Table, 0, tablesOfLink+tablesOfClass*len(blank.Classes))
	for i := range blank.Classes {
		blank.Classes[i].Rules = slices.Clone(blank.Classes[i].Rules)
	}
	return blank
}

// Count fills in a status of the engine's link. For one from [CopyStatus] it
// allocates nothing, so it can run between two packets.
func (e *Engine) Count(status *control.Link) {
	addTable := func(name, class string, use table.Use) {
		if use.Limit > 0 {
			status.Tables = append(status.Tables, control.Table{Name: name, Class: class, Used: int64(use.Entries), Limit: int64(use.Limit)})
		}
	}
	flows, watched, fragments := e.Classifier.Tables()
	status.RateBPS = int64(e.Scheduler.Rate().PerSecond())
	status.UnparsedPackets, status.Flows, status.Tables = e.Classifier.Unparsed(), int64(flows.Entries), status.Tables[:0]
	addTable("flows", "", flows)
	addTable("watched", "", watched)
	addTable("fragments", "", fragments)
	for i := range status.Classes {
		class, stats := &status.Classes[i], e.Scheduler.Stats(i)
		countClass(class, &stats)
		for rule := range class.Rules {
			class.Rules[rule].Matched = e.Classifier.Matched(i, rule)
		}
		described := e.Scheduler.Class(i)
		class.Rate, class.Ceil = rateOf(described.Rate), rateOf(cmp.Or(described.Ceil, described.Rate))
		class.Bucket = control.Size{Bytes: int64(described.Bucket.Bytes), Packets: described.Bucket.Packets}
		addTable("hosts", class.Name, stats.Hosts)
		if addTable("policers", class.Name, stats.Policers); described.Calls {
			addTable("calls", class.Name, stats.Queues)
		} else {
			addTable("queues", class.Name, stats.Queues)
		}
	}
}

func rateOf(rate shaper.Rate) control.Rate {
	if rate.InPackets() {
		return control.Rate{PPS: rate.PerSecond()}
	}
	return control.Rate{BPS: rate.PerSecond()}
}

func countClass(class *control.Class, stats *sched.Stats) {
	class.ReceivedPackets, class.ReceivedBytes = stats.Received.Packets, int64(stats.Received.Bytes)
	class.SentPackets, class.SentBytes = stats.Sent.Packets, int64(stats.Sent.Bytes)
	class.DroppedPackets, class.DroppedBytes = stats.Dropped.Packets, int64(stats.Dropped.Bytes)
	class.QueuedPackets, class.QueuedBytes = stats.Queued.Packets, int64(stats.Queued.Bytes)
	class.Drops = control.Drops{
		Overflow: stats.Drops[shaper.Overflowed], Delay: stats.Drops[shaper.Delayed],
		Flood: stats.Drops[shaper.Flooded], Policed: stats.Drops[shaper.Policed],
	}
	class.MarkedPackets, class.Underruns, class.Hosts = stats.Marked, stats.Underruns, int64(stats.Hosts.Entries)
	class.DelayUS = control.Delay{
		P50: stats.Delay.P50.Microseconds(),
		P99: stats.Delay.P99.Microseconds(),
		Max: stats.Delay.Max.Microseconds(),
	}
	class.ForfeitedUS, class.Delays = stats.Forfeited.Microseconds(), control.Histogram(stats.Delays)
	class.Calls, class.CallsRefused = int64(stats.Calls.Admitted), int64(stats.Calls.Refused)
}
