package sched_test

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const ms = time.Millisecond

func mbit(n float64) shaper.Rate { return shaper.BitsPerSecond(n * 1e6) }

type departure struct {
	at   time.Duration
	load shaper.Load
}

// link runs a scheduler on a virtual clock, and records what leaves each class.
type link struct {
	*sched.Scheduler
	pool packet.Pool
	now  time.Duration
	sent [][]departure
}

func newLink(rate shaper.Rate, classes ...sched.Class) *link {
	l := &link{sent: make([][]departure, len(classes))}
	l.Scheduler = sched.New(sched.Config{Rate: rate, Classes: classes}, &l.pool)
	return l
}

// offer enqueues count packets at once. The class travels as the link header.
func (l *link) offer(class, count int, spec packettest.Spec) {
	ip := spec.Bytes()
	for range count {
		p := l.pool.Copy([]byte{byte(class)}, ip)
		p.Offload.SegmentSize = uint16(spec.SegmentSize)
		p.Parse(new(packet.Headers))
		l.Enqueue(l.now, class, p)
	}
}

func sized(length int) packettest.Spec { return packettest.Spec{Length: length} }

// runUntil sends each packet that is due before end, exactly when it is.
func (l *link) runUntil(end time.Duration) {
	for l.now < end {
		p, wakeAt := l.Dequeue(l.now)
		if p == nil {
			l.now = min(wakeAt, end)
			continue
		}
		class := p.Link()[0]
		l.sent[class] = append(l.sent[class], departure{l.now, shaper.LoadOf(p)})
		l.pool.Release(p)
	}
}
