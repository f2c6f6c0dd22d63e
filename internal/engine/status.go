package engine

import (
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/shaper"
)

// NewStatus returns a link's status with every counter at zero.
func NewStatus(link *config.Link) control.Link {
	status := control.Link{RateBPS: int64(link.Schedule.Rate.PerSecond())}
	for _, class := range link.Schedule.Classes {
		status.Classes = append(status.Classes, control.Class{Name: class.Name})
	}
	return status
}

// Count fills in a status from [NewStatus]. It allocates nothing, so it can run
// between two packets.
func (e *Engine) Count(status *control.Link) {
	status.UnparsedPackets = e.Classifier.Unparsed()
	status.Flows = int64(e.Classifier.Flows())
	for i := range status.Classes {
		class, stats := &status.Classes[i], e.Scheduler.Stats(i)
		class.ReceivedPackets, class.ReceivedBytes = stats.Received.Packets, int64(stats.Received.Bytes)
		class.SentPackets, class.SentBytes = stats.Sent.Packets, int64(stats.Sent.Bytes)
		class.DroppedPackets, class.DroppedBytes = stats.Dropped.Packets, int64(stats.Dropped.Bytes)
		class.QueuedPackets, class.QueuedBytes = stats.Queued.Packets, int64(stats.Queued.Bytes)
		class.Drops = control.Drops{
			Overflow: stats.Drops[shaper.Overflowed], Delay: stats.Drops[shaper.Delayed],
			Flood: stats.Drops[shaper.Flooded], Policed: stats.Drops[shaper.Policed],
		}
		class.MarkedPackets, class.Underruns, class.Hosts = stats.Marked, stats.Underruns, int64(stats.Hosts)
		class.DelayUS = control.Delay{
			P50: stats.Delay.P50.Microseconds(),
			P99: stats.Delay.P99.Microseconds(),
			Max: stats.Delay.Max.Microseconds(),
		}
		class.ForfeitedUS = stats.Forfeited.Microseconds()
	}
}
