package loop

import (
	"sync"
	"sync/atomic"
	"time"
)

// visitorPatience is how long a visit waits for a gap between exact departures.
const visitorPatience = 500 * time.Microsecond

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

func (l *Loop) admitVisitor() (admitted bool) {
	v, now := &l.visits, Now()
	if !l.hasTimeForChore(now) && now-v.since < visitorPatience {
		return false
	}
	v.visit(&l.state)
	v.waiting.Store(false)
	v.returned <- struct{}{}
	return true
}
