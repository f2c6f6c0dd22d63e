package loop

import (
	"sync"
	"sync/atomic"
	"time"
)

// A visit needs this much time before the spin for an exact departure, and
// waits for such a gap no longer than that.
const visitTime, visitorPatience = 40 * time.Microsecond, 500 * time.Microsecond

// visits lets other goroutines run code on the loop's thread.
type visits struct {
	door     sync.Mutex // one at a time; never taken by the loop
	visit    func(*State)
	since    time.Duration
	waiting  atomic.Bool
	returned chan struct{}
}

// Do runs f on the loop's thread between two packets, and waits for it. It
// should take microseconds.
func (l *Loop) Do(f func(*State)) {
	v := &l.visits
	v.door.Lock()
	defer v.door.Unlock()
	v.visit, v.since = f, Now()
	v.waiting.Store(true)
	l.options.Bell.Ring()
	<-v.returned
}

func (l *Loop) admitVisitor() {
	v, now := &l.visits, Now()
	if at, lead := l.nextExact(now); at-now < lead+visitTime && now-v.since < visitorPatience {
		return
	}
	v.visit(&l.state)
	v.waiting.Store(false)
	v.returned <- struct{}{}
}
