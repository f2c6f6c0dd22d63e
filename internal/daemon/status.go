package daemon

import (
	"runtime/metrics"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
)

func (d *daemon) status() control.Status {
	status := control.Status{Process: control.Process{HeapAllocations: heapAllocations()}}
	status.State, _ = d.state.Load().(control.State)
	if err := d.way.Trouble(); err != nil && status.State == control.Shaping {
		status.State, status.Reason = control.Waiting, err.Error()
	}
	for _, lane := range d.way.lanes {
		switch {
		case lane.download:
			status.Download = lane.status()
		case lane.link != nil:
			status.Upload = lane.status()
		}
	}
	return status
}

func (l *lane) status() control.Link {
	status := engine.NewStatus(l.link)
	l.loop.Do(func(s *loop.State) {
		s.Engine.Count(&status)
		status.WriteErrors = s.WriteErrors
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
