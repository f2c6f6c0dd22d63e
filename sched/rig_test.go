package sched_test

import (
	"encoding/binary"
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const ms = time.Millisecond

func mbit(n float64) shaper.Rate { return shaper.BitsPerSecond(n * 1e6) }

// source is a flow of a local host in a class. It travels as the link header.
type source struct {
	class uint8
	host  uint32
	port  uint16
}

func (s source) flow() *packet.Flow {
	flow := &packet.Flow{Local: packet.Address{10: 0xff, 11: 0xff}, LocalPort: s.port}
	binary.BigEndian.PutUint32(flow.Local[12:], s.host)
	return flow
}

type departure struct {
	source
	at, waited   time.Duration
	load         shaper.Load
	trafficClass uint8
	tag          packet.Tag
}

// link runs a scheduler on a virtual clock, and records what leaves each class.
type link struct {
	*sched.Scheduler
	pool    packet.Pool
	now     time.Duration
	sent    [][]departure
	streams []*stream
	tag     packet.Tag // of the packets that are offered
}

// stream offers a packet at a fixed interval.
type stream struct {
	source
	ip        []byte
	next, gap time.Duration
}

func newLink(rate shaper.Rate, classes ...sched.Class) *link {
	return newLinkFrom(sched.Config{Rate: rate, Classes: classes})
}

func newLinkFrom(config sched.Config) *link {
	l := &link{sent: make([][]departure, len(config.Classes))}
	l.Scheduler = sched.New(config, &l.pool)
	return l
}

// offer enqueues count packets at once.
func (l *link) offer(class, count int, spec packettest.Spec) {
	l.offerFrom(source{class: uint8(class)}, count, spec)
}

func (l *link) offerFrom(from source, count int, spec packettest.Spec) {
	ip := spec.Bytes()
	for range count {
		l.enqueue(from, ip, spec.SegmentSize)
	}
}

func (l *link) enqueue(from source, ip []byte, segmentSize int) {
	header := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32([]byte{from.class}, from.host), from.port)
	p := l.pool.Copy(header, ip)
	p.Offload.SegmentSize = uint16(segmentSize)
	p.Parse(new(packet.Headers))
	p.Tag = l.tag
	l.Enqueue(l.now, int(from.class), from.flow(), p)
}

// start begins a stream at the given rate. Setting its next to Never ends it.
func (l *link) start(from source, rate shaper.Rate, spec packettest.Spec) *stream {
	s := &stream{from, spec.Bytes(), l.now, rate.Time(shaper.Load{Packets: 1, Bytes: shaper.Bytes(spec.Length)})}
	l.streams = append(l.streams, s)
	return s
}

func sized(length int) packettest.Spec { return packettest.Spec{Length: length} }

// runUntil sends each packet that is due before end, exactly when it is.
func (l *link) runUntil(end time.Duration) {
	for l.now < end {
		until := end
		for _, s := range l.streams {
			if s.next <= l.now {
				l.enqueue(s.source, s.ip, 0)
				s.next += s.gap
			}
			until = min(until, s.next)
		}
		p, wakeAt := l.Dequeue(l.now)
		if p == nil {
			l.now = max(l.now, min(wakeAt, until))
			continue
		}
		header := p.Link()
		from := source{header[0], binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint16(header[5:])}
		l.sent[from.class] = append(l.sent[from.class], departure{from, l.now, l.now - p.Arrived, shaper.LoadOf(p), p.IP()[1], p.Tag})
		l.pool.Release(p)
	}
}

// mbits runs for a time, and returns the IP rate at which each source left in it.
func (l *link) mbits(d time.Duration) map[source]float64 {
	clear(l.sent)
	l.runUntil(l.now + d)
	rates := map[source]float64{}
	for _, sent := range l.sent {
		for _, departure := range sent {
			rates[departure.source] += float64(departure.load.Bytes) * 8 / 1e6 / d.Seconds()
		}
	}
	return rates
}

// reporter is the part of a test that both testing and rapid have.
type reporter interface {
	Helper()
	Errorf(format string, arguments ...any)
}

func wantWithin(t reporter, what any, got, want, tolerance float64) {
	t.Helper()
	if got < want*(1-tolerance) || got > want*(1+tolerance) {
		t.Errorf("%+v: got %.4f, want %.4f within %v%%", what, got, want, 100*tolerance)
	}
}
