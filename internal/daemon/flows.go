package daemon

import (
	"sync"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/owner"
)

// flowBatch is as many flows as a loop reports between two packets.
type flowBatch [256]classify.FlowReport

var spareFlowBatches = sync.Pool{New: func() any { return new(flowBatch) }}

// flows yields the live flows of each shaped direction. It holds one batch at
// a time, and the loops run on meanwhile, so this is no snapshot of one moment.
func (d *daemon) flows(yield func(control.FlowBatch) bool) {
	finder := owner.NewFinder(d.way.crossed)
	defer finder.Close()
	for _, lane := range d.way.lanes {
		if !lane.flows(finder, yield) {
			return
		}
	}
}

func (l *lane) flows(finder *owner.Finder, yield func(control.FlowBatch) bool) bool {
	room := spareFlowBatches.Get().(*flowBatch)
	defer spareFlowBatches.Put(room)
	batch := control.FlowBatch{Download: l.download}
	var count, cursor int
	fill := func(s *loop.State) {
		count, cursor = s.Engine.Classifier.Report(loop.Now(), cursor, room[:])
		batch.Link, batch.Reports = s.Engine.Link, room[:count]
	}
	for more := true; more; more = cursor != 0 {
		if l.loop.Do(fill); batch.Link == engine.Unshaped {
			break
		}
		addOwners(finder, batch.Reports)
		if count > 0 && !yield(batch) {
			return false
		}
	}
	return true
}

// addOwners names the programs that no rule has asked about, if their sockets are still open.
func addOwners(finder *owner.Finder, reports []classify.FlowReport) {
	for i := range reports {
		if r := &reports[i]; r.Owner == nil {
			key := r.Flow
			key.Local, key.LocalPort = r.Local, r.LocalPort
			r.Owner, _ = finder.Find(&key)
		}
	}
}
