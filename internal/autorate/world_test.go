package autorate

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	mbit = 1e6
	ms   = time.Millisecond
)

// path is one direction of a modem, fed by senders who never slow down by themselves.
type path struct {
	capacity, demand float64 // bits a second
	queued, counted  float64 // bits
}

func (p *path) delay() time.Duration { return time.Duration(p.queued / p.capacity * 1e9) }

// host is a reflector, and the way to it beyond the modem.
type host struct {
	dead, stamps bool
	extra        func(now time.Duration) time.Duration
}

// world runs a controller against a modem with a 300 ms buffer, 30 ms from its reflectors.
type world struct {
	*Controller
	now, next time.Duration
	paths     [Directions]path
	hosts     []host
	inFlight  []Reply
	probes    int
}

// newWorld has both directions move from 2 to 30 Mbit/s on a modem of 25, and those named busy.
func newWorld(hosts []host, busy ...int) *world {
	w := &world{Controller: New(0, len(hosts)), hosts: hosts}
	for d := range w.paths {
		w.SetRange(d, Range{2 * mbit, 30 * mbit}, 0)
		w.paths[d].capacity = 25 * mbit
	}
	for _, d := range busy {
		w.paths[d].demand = 100 * mbit
	}
	return w
}

// record is what a direction went through, a millisecond at a time.
type record struct {
	delays []time.Duration
	rates  []float64
	use    float64
}

func (r record) delayAt(percentile int) time.Duration {
	return slices.Sorted(slices.Values(r.delays))[(len(r.delays)-1)*percentile/100]
}

func (w *world) run(span time.Duration) (records [Directions]record) {
	for end := w.now + span; w.now < end; w.now += ms {
		for d := range w.paths {
			p, r := &w.paths[d], &records[d]
			offered := min(p.demand, w.Rate(d)) / 1000
			through := min(p.queued+offered, p.capacity/1000)
			p.queued = min(p.queued+offered-through, 0.3*p.capacity)
			p.counted += [Directions]float64{Upload: offered, Download: through}[d]
			r.delays, r.rates = append(r.delays, p.delay()), append(r.rates, w.Rate(d))
			r.use += through / p.capacity / span.Seconds()
		}
		if w.now >= w.next {
			w.step()
		}
	}
	return records
}

func (w *world) step() {
	w.inFlight = slices.DeleteFunc(w.inFlight, func(reply Reply) bool {
		if reply.Arrived <= w.now {
			w.Hear(reply)
		}
		return reply.Arrived <= w.now
	})
	w.next = w.Step(w.now, [Directions]float64{w.paths[Upload].counted, w.paths[Download].counted}, w.probe)
}

func (w *world) probe(reflector int) {
	// The reflectors' clocks pass midnight early in each test, and run 100 ppm fast.
	const clockAhead = day - 12*time.Second
	h := w.hosts[reflector]
	if w.probes++; h.dead {
		return
	}
	reached := w.now + w.paths[Upload].delay() + 15*ms
	if h.extra != nil {
		reached += h.extra(w.now)
	}
	w.inFlight = append(w.inFlight, Reply{
		Reflector: reflector, Sent: w.now, Arrived: reached + w.paths[Download].delay() + 15*ms,
		Stamp: (reached + reached/10_000 + clockAhead).Truncate(ms) % day, Stamped: h.stamps,
	})
}

func evenJitter(most time.Duration) func(time.Duration) time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	return func(time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
}
