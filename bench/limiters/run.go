package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	packetLength = 1250
	ms           = time.Millisecond
)

// The hosts that send.
const (
	heavy byte = iota
	light
)

// event is a packet that arrives or leaves.
type event struct {
	at   time.Duration
	host byte
}

// arrivals is a burst across the edge of a second and then steady overload from
// one host, beside a trickle from another.
func arrivals() (input []event) {
	send := func(host byte, start, gap time.Duration, count int) {
		for i := range count {
			input = append(input, event{start + time.Duration(i)*gap, host})
		}
	}
	send(heavy, 760*ms, 16*ms, 30)
	send(heavy, 3500*ms, 40*ms, 75)
	send(light, 230*ms, 470*ms, 14)
	slices.SortStableFunc(input, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return input
}

// limiters returns classes that each allow ten packets a second, on a link that takes 100.
func limiters() []sched.Class {
	rate, ten := packetRate(10), shaper.Size{Bytes: 10 * packetLength}
	policed := func(name string, algorithm sched.Algorithm) sched.Class {
		police := &sched.Police{Algorithm: algorithm, Rate: rate, Burst: ten, Window: time.Second, Slots: 10}
		return sched.Class{Name: "police: " + name, Rate: packetRate(100), Bucket: ten, Police: police}
	}
	perHost := &shaper.PerHost{Prefix4: 32, Prefix6: 128, Rate: rate, Bucket: ten}
	return []sched.Class{
		{Name: "leaky bucket", Rate: rate, Bucket: ten},
		{Name: "token bucket", Rate: rate, Bucket: ten, Burst: ten},
		{Name: "borrowing", Rate: rate, Bucket: ten, Ceil: packetRate(30)},
		{Name: "fair queue", Rate: rate, Bucket: ten, Fair: true},
		{Name: "bucket for each host", Rate: packetRate(100), Bucket: shaper.Size{Bytes: 2 * ten.Bytes}, PerHost: perHost},
		policed("token-bucket", sched.TokenBucket),
		policed("leaky-meter", sched.LeakyMeter),
		policed("fixed-window", sched.FixedWindow),
		policed("sliding-log", sched.SlidingLog),
		policed("sliding-counter", sched.SlidingCounter),
	}
}

func packetRate(perSecond float64) shaper.Rate {
	return shaper.BitsPerSecond(perSecond * packetLength * 8)
}

// departures runs the input through a link with only this class.
func departures(class sched.Class, input []event) (output []event) {
	var pool packet.Pool
	scheduler := sched.New(sched.Config{Rate: packetRate(100), Classes: []sched.Class{class}}, &pool)
	ip := packettest.Spec{Length: packetLength}.Bytes()
	for now := time.Duration(0); now != shaper.Never; {
		for ; len(input) > 0 && input[0].at <= now; input = input[1:] {
			p := pool.Copy([]byte{input[0].host}, ip) // the host travels as the link header
			p.Parse(new(packet.Headers))
			scheduler.Enqueue(now, 0, &packet.Flow{Local: packet.Address{15: input[0].host}}, p)
		}
		p, wakeAt := scheduler.Dequeue(now)
		switch {
		case p != nil:
			output = append(output, event{now, p.Link()[0]})
			pool.Release(p)
		case len(input) > 0:
			now = min(wakeAt, input[0].at)
		default:
			now = wakeAt
		}
	}
	return output
}
