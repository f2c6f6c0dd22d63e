package metrics

import (
	"runtime"
	"sync"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/diagnose"
	"github.com/weir-shaper/weir/internal/version"
)

// bitsPerByte turns rates into bytes, the base unit of Prometheus.
const bitsPerByte = 8

var buildLabels = sync.OnceValue(func() labels {
	return labels{}.with("version", version.String()).with("goversion", runtime.Version())
})

func (p *page) addDaemon(status control.Status) {
	var l labels
	p.gauge(buildLabels(), "weir_build_info", 1, "Always 1; the labels name the build.")
	for _, state := range []control.State{control.Starting, control.Waiting, control.Shaping, control.Stopping} {
		p.gauge(l.with("state", string(state)), "weir_state", truth(state == status.State), "1 for the daemon's present state, 0 for the others.")
	}
	for _, kind := range diagnose.Kinds() {
		var count float64
		for _, warning := range status.Warnings {
			count += truth(warning.Kind == kind)
		}
		p.gauge(l.with("kind", kind), "weir_warnings", count, "Warnings in force; weir status has their text.")
	}
	const reloads, reloadsHelp = "weir_reloads_total", "Reloads of the configuration, by result."
	p.counter(l.with("result", "applied"), reloads, float64(status.Reloads.Applied), reloadsHelp)
	p.counter(l.with("result", "refused"), reloads, float64(status.Reloads.Refused), reloadsHelp)
	p.gauge(l, "weir_last_reload_successful", truth(status.Reloads.LastError == ""), "0 if the latest reload was refused, else 1.")
	p.gauge(l, "weir_revert_remaining_seconds", seconds(status.Reloads.RevertInUS), "Time left to confirm a reload; 0 if none waits.")
	p.gauge(l, "weir_goroutines", float64(status.Process.Goroutines), "Goroutines of the daemon.")
	p.counter(l, "weir_heap_allocations_total", float64(status.Process.HeapAllocations), "Objects that the daemon has allocated.")
	p.addLink(l.with("direction", "upload"), &status.Upload)
	p.addLink(l.with("direction", "download"), &status.Download)
	p.addCluster(status.Cluster)
}

func (p *page) addLink(l labels, link *control.Link) {
	if !link.Shaped() {
		return
	}
	p.gauge(l, "weir_link_rate_bytes_per_second", float64(link.RateBPS)/bitsPerByte, "The rate that the link is shaped to.")
	p.counter(l, "weir_device_dropped_packets_total", float64(link.DeviceDrops), "Packets that the kernel dropped because weir fell behind.")
	p.counter(l, "weir_write_errors_total", float64(link.WriteErrors), "Packets that the kernel refused to take back.")
	p.counter(l, "weir_unparsed_packets_total", float64(link.UnparsedPackets), "Packets whose headers could not be read.")
	p.counter(l, "weir_loop_busy_seconds_total", seconds(link.BusyUS), "Time that the packet loop worked, without sleeps and spins.")
	p.histogram(l, "weir_timer_lateness_seconds", &link.Lateness, "How late the packet loop's timer woke it.")
	p.gauge(l, "weir_flows", float64(link.Flows), "Flows that are remembered.")
	for _, table := range link.Tables {
		l := l.with("class", table.Class).with("table", table.Name)
		p.gauge(l, "weir_table_entries", float64(table.Used), "Entries in use in a bounded table.")
		p.gauge(l, "weir_table_limit_entries", float64(table.Limit), "Entries that a bounded table can hold.")
	}
	for i := range link.Classes {
		class := &link.Classes[i]
		l := l.with("class", class.Name)
		p.addTraffic(l, class)
		p.addSettings(l, class)
	}
}

func (p *page) addTraffic(l labels, class *control.Class) {
	p.counter(l, "weir_received_packets_total", float64(class.ReceivedPackets), "Packets that came to the class.")
	p.counter(l, "weir_received_bytes_total", float64(class.ReceivedBytes), "IP bytes that came to the class.")
	p.counter(l, "weir_sent_packets_total", float64(class.SentPackets), "Packets that the class sent.")
	p.counter(l, "weir_sent_bytes_total", float64(class.SentBytes), "IP bytes that the class sent.")
	const drops, dropsHelp = "weir_dropped_packets_total", "Packets that the class dropped, by cause."
	p.counter(l.with("cause", "overflow"), drops, float64(class.Drops.Overflow), dropsHelp)
	p.counter(l.with("cause", "delay"), drops, float64(class.Drops.Delay), dropsHelp)
	p.counter(l.with("cause", "flood"), drops, float64(class.Drops.Flood), dropsHelp)
	p.counter(l.with("cause", "policed"), drops, float64(class.Drops.Policed), dropsHelp)
	p.counter(l, "weir_dropped_bytes_total", float64(class.DroppedBytes), "IP bytes that the class dropped.")
	p.counter(l, "weir_marked_packets_total", float64(class.MarkedPackets), "Packets that got an ECN mark instead of being dropped.")
	p.gauge(l, "weir_queued_packets", float64(class.QueuedPackets), "Packets that wait in the bucket.")
	p.gauge(l, "weir_queued_bytes", float64(class.QueuedBytes), "IP bytes that wait in the bucket.")
	p.histogram(l, "weir_delay_seconds", &class.Delays, "How long packets waited in the bucket.")
	p.counter(l, "weir_underruns_total", float64(class.Underruns), "Times that a bucket with a prefill ran dry.")
	p.counter(l, "weir_forfeited_seconds_total", seconds(class.ForfeitedUS), "Lateness that was not made up for.")
	p.gauge(l, "weir_hosts", float64(class.Hosts), "Hosts that a fair queue or per_host remembers.")
	if class.Queue == "calls" {
		const calls, callsHelp = "weir_calls", "Flows in a calls queue, by whether they fit."
		p.gauge(l.with("admission", "admitted"), calls, float64(class.Calls), callsHelp)
		p.gauge(l.with("admission", "refused"), calls, float64(class.CallsRefused), callsHelp)
	}
}

// addSettings gives each setting in the unit that it has, and leaves out the other.
func (p *page) addSettings(l labels, class *control.Class) {
	setting := func(name string, value float64, help string) {
		if value > 0 {
			p.gauge(l, name, value, help)
		}
	}
	const rateHelp, ceilHelp, bucketHelp = "The rate reserved for the class.", "The most that the class may send.", "The capacity of the bucket."
	setting("weir_class_rate_bytes_per_second", class.Rate.BPS/bitsPerByte, rateHelp)
	setting("weir_class_rate_packets_per_second", class.Rate.PPS, rateHelp)
	setting("weir_class_ceil_bytes_per_second", class.Ceil.BPS/bitsPerByte, ceilHelp)
	setting("weir_class_ceil_packets_per_second", class.Ceil.PPS, ceilHelp)
	setting("weir_class_capacity_bytes", float64(class.Bucket.Bytes), bucketHelp)
	setting("weir_class_capacity_packets", float64(class.Bucket.Packets), bucketHelp)
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
