package daemon

import (
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/service"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/tun/claim"
)

const (
	// drainTime is how long a stop keeps to the link's rate, and how long each
	// later step may take under overload.
	drainTime = time.Second
	// longestStop is twice what all steps of a stop may take.
	longestStop = 6 * drainTime
	// stragglerTime is how long packets that were already on their way to the
	// device are still read.
	stragglerTime = 20 * time.Millisecond
)

// stop empties the buckets before traffic goes round them, which keeps its order.
func (d *daemon) stop() error {
	_ = claim.Leave(d.way.lanes[0].device.Index()) // failing that, a successor is refused and does not wait
	d.state.Store(control.Stopping)
	d.settings.close()
	service.Stopping()
	var draining sync.WaitGroup
	for _, lane := range d.way.lanes {
		draining.Go(lane.drain)
	}
	draining.Wait()
	err := d.way.Stop()
	time.Sleep(stragglerTime)
	return err
}

// limitStop keeps a hung loop from holding up a stop for ever.
func (d *daemon) limitStop(ended <-chan struct{}) {
	select {
	case <-ended:
	case <-time.After(longestStop):
		giveUp(d.log, `the packet loop did not stop; ending without it; "weir cleanup" removes what is left`)
	}
}

func (l *lane) drain() {
	for _, pace := range []sched.Pace{sched.LinkSpeed, sched.Unlimited} {
		l.await(func(s *loop.State) bool {
			s.Engine.Scheduler.SetPace(pace)
			return s.Engine.Scheduler.Empty()
		})
	}
	if l.closeGate != nil {
		var closed bool
		l.loop.Do(func(s *loop.State) { s.WhenEmpty = func() { closed = l.closeGate() } })
		l.await(func(*loop.State) bool { return closed })
	}
}

// await asks the loop until it is done, or for drainTime.
func (l *lane) await(done func(*loop.State) bool) {
	deadline := time.Now().Add(drainTime)
	for finished := false; !finished && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		l.loop.Do(func(s *loop.State) { finished = done(s) })
	}
}
