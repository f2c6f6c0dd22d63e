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
	status.Upload = engine.NewStatus(d.config.Upload)
	d.loop.Do(func(s *loop.State) {
		s.Engine.Count(&status.Upload)
		status.Upload.WriteErrors = s.WriteErrors
	})
	dropped, err := d.steering.Device().Dropped()
	if err != nil {
		d.log.Warn("status lacks the device's drops", "cause", err)
	}
	status.Upload.DeviceDrops = int64(dropped)
	return status
}

func heapAllocations() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
