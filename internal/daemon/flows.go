package daemon

import (
	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
)

// flowBatch is how many flows a loop reports between two packets.
const flowBatch = 64

// flows yields the live flows of each shaped direction. It holds one batch at
// a time, and the loops run on meanwhile, so this is no snapshot of one moment.
func (d *daemon) flows(yield func(control.Flow) bool) {
	for _, lane := range d.way.lanes {
		if lane.link != nil && !lane.flows(yield) {
			return
		}
	}
}

func (l *lane) flows(yield func(control.Flow) bool) bool {
	describer := engine.NewFlowDescriber(l.link, l.download)
	var reports [flowBatch]classify.FlowReport
	var count, cursor int
	for more := true; more; more = cursor != 0 {
		l.loop.Do(func(s *loop.State) { count, cursor = s.Engine.Classifier.Report(loop.Now(), cursor, reports[:]) })
		for i := range count {
			if !yield(describer.Describe(&reports[i])) {
				return false
			}
		}
	}
	return true
}
