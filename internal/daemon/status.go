package daemon

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
)

// reviewInterval is how often the daemon looks for trouble in its own status.
const reviewInterval = 2 * time.Second

func (d *daemon) status() control.Status {
	var status control.Status
	status.State, _ = d.state.Load().(control.State)
	if err := d.way.Trouble(); err != nil && status.State == control.Shaping {
		status.State, status.Reason = control.Waiting, err.Error()
	}
	d.settings.RLock()
	defer d.settings.RUnlock()
	for _, lane := range d.way.lanes {
		switch {
		case lane.download:
			status.Download = lane.status()
		case lane.shaped:
			status.Upload = lane.status()
		}
	}
	status.Warnings = d.doctor.Warnings(&status)
	for _, c := range d.companions {
		c.report(&status)
	}
	status.Reloads = d.settings.report()
	status.Process = control.Process{UptimeUS: loop.Now().Microseconds(), HeapAllocations: heapAllocations(), Goroutines: runtime.NumGoroutine()}
	return status
}

func (l *lane) status() control.Link {
	status := engine.CopyStatus(l.blank)
	l.loop.Do(func(s *loop.State) {
		s.Engine.Count(&status)
		status.WriteErrors, status.Lateness = s.WriteErrors, control.Histogram(s.Lateness)
		status.BusyUS = (loop.Now() - l.started - s.Rested).Microseconds()
	})
	dropped, _ := l.device.Dropped() // a device that is gone has taken its count along
	status.DeviceDrops = int64(dropped)
	return status
}

func heapAllocations() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// review shows the doctor the status until ctx ends.
func (d *daemon) review(ctx context.Context) {
	for ticks := time.Tick(reviewInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			d.doctor.Review(d.status())
		}
	}
}

// alive reports whether every loop has run since the last call.
func (d *daemon) alive() bool {
	all := true
	for _, lane := range d.way.lanes {
		all = lane.beaten.Swap(false) && all
	}
	return all
}
