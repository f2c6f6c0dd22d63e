package sched

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Finding a flow's packets can mean looking at a whole bucket, and strangers can
// make flows change class. Each look therefore costs this much of a budget that
// grows with the time, up to the savings.
const lookCost, lookSavings = 200 * time.Nanosecond, 100 * time.Millisecond

// Move takes the waiting packets of a stream from one class to another, so that
// the stream's next packets do not overtake them. The flow may have had another
// key in the old class. They count as received by the new class only. Move
// returns how many there were.
func (s *Scheduler) Move(now time.Duration, stream packet.Tag, from int, oldFlow *packet.Flow, to int, flow *packet.Flow) (packets int) {
	old := s.classes[from]
	if old.ready == shaper.Never || s.movesPaid > now+lookSavings {
		return 0
	}
	work := old.queue.Withdraw(now, oldFlow, stream, &s.moving)
	s.movesPaid = max(s.movesPaid, now) + time.Duration(work)*lookCost
	s.noteReady(old)
	for !s.moving.Empty() {
		p := s.moving.Pop()
		old.meter.Received = old.meter.Received.Minus(shaper.LoadOf(p))
		packets += p.Segments()
		p.Tag.Stream = stream.Stream
		s.classes[to].push(now, flow, p)
		s.noteReady(s.classes[to])
	}
	return packets
}
