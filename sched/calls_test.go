package sched_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const voiceClass, videoClass, bulkClass = 0, 1, 2

// crowdedLink has two classes for calls, and 16 flows that flood a third.
func crowdedLink(rate float64) *link {
	class := func(share float64, priority int, bucket shaper.Bytes) sched.Class {
		return sched.Class{
			Rate: mbit(share * rate), Ceil: mbit(rate), RateOnWire: true, CeilOnWire: true,
			Priority: priority, Bucket: shaper.Size{Bytes: bucket}, Calls: priority < 4, Fair: priority == 4,
		}
	}
	l := newLinkFrom(sched.Config{Rate: mbit(rate), Overhead: ethernet, Classes: []sched.Class{
		class(0.22, 1, 60_000), class(0.56, 2, 500_000), class(0.22, 4, 256_000),
	}})
	for port := range uint16(16) {
		l.start(source{class: bulkClass, port: port}, mbit(rate/8), sized(1500))
	}
	return l
}

func (l *link) startVoice(port uint16) source {
	return l.start(source{class: voiceClass, port: port}, mbit(0.08), sized(200)).source
}

// playVideo sends 30 frames of 9 packets a second, and every 2 s one of the given size.
func (l *link) playVideo(d time.Duration, keyFramePackets int) {
	for frame := range int(30 * d / time.Second) {
		packets := 9
		if frame%60 == 30 {
			packets = keyFramePackets
		}
		l.offerFrom(source{class: videoClass}, packets, sized(1228))
		l.runUntil(l.now + time.Second/30)
	}
}

// wantService checks the packets that a source has sent since the records were cleared.
func (l *link) wantService(t *testing.T, from source, count int, longest time.Duration) {
	t.Helper()
	var sent int
	var worst time.Duration
	for _, d := range l.sent[from.class] {
		if d.source == from {
			sent, worst = sent+1, max(worst, d.waited)
		}
	}
	if sent < count || worst > longest {
		t.Errorf("%+v: %d packets, the slowest after %v; want %d within %v", from, sent, worst, count, longest)
	}
}

func (l *link) bytesSent(class int) (bytes float64) {
	for _, d := range l.sent[class] {
		bytes += float64(d.load.Bytes)
	}
	return bytes
}

// At 10 Mbit/s, with Ethernet's overhead.
const (
	fullTime  = 1538 * 800 * time.Nanosecond
	videoTime = 1266 * 800 * time.Nanosecond
	voiceTime = 238 * 800 * time.Nanosecond
)

func TestKeyFrameLeavesAtLinkSpeedAndDoesNotDelayVoice(t *testing.T) {
	l := crowdedLink(10)
	voice := l.startVoice(1)
	l.playVideo(time.Second, 9)
	clear(l.sent)
	l.playVideo(10*time.Second, 100)
	l.wantService(t, voice, 500, fullTime)
	l.wantService(t, source{class: videoClass}, 295*9+5*100, fullTime+100*videoTime+6*voiceTime)
	left := 10*time.Second - 500*voiceTime - (295*9+5*100)*videoTime
	wantWithin(t, "bulk", l.bytesSent(bulkClass), 1500*float64(left/fullTime), 0.001)
}

func TestFloodAmongCallsHarmsNoCallAndLeavesBulkAFifth(t *testing.T) {
	for _, class := range []uint8{voiceClass, videoClass} {
		for _, floodFirst := range []bool{false, true} {
			l := crowdedLink(10)
			flood := l.start(source{class: class, port: 666}, mbit(30), sized(1200))
			if !floodFirst {
				flood.next = 4 * time.Second
			}
			l.runUntil(2 * time.Second)
			voice := l.startVoice(1)
			l.playVideo(time.Second, 9)
			clear(l.sent)
			l.playVideo(6*time.Second, 9)
			l.wantService(t, voice, 300, 2*fullTime)
			l.wantService(t, source{class: videoClass}, 180*9, 9*videoTime+2*fullTime)
			if share := l.bytesSent(bulkClass) * 8 / 60e6; share < 0.2 {
				t.Errorf("flood in class %d: bulk got %.3f of the link", class, share)
			}
		}
	}
}

func TestEstablishedCallsKeepTheirServiceAndTheNewestLose(t *testing.T) {
	l := crowdedLink(5) // 78% of it is 40.97 calls
	var calls []source
	for port := range uint16(60) {
		calls = append(calls, l.startVoice(port))
		l.runUntil(l.now + 100*ms)
	}
	clear(l.sent)
	l.playVideo(4*time.Second, 9)
	for _, call := range calls[:40] {
		l.wantService(t, call, 199, 20*ms)
	}
	if share := l.bytesSent(bulkClass) * 8 / 20e6; share < 0.2 || l.Stats(voiceClass).Dropped.Packets == 0 {
		t.Errorf("bulk got %.3f of the link, and voice counted %+v", share, l.Stats(voiceClass))
	}
}

func TestDropFrameDeliversOnlyWholeFrames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLink(mbit(10), sched.Class{
			Rate: mbit(1), Bucket: shaper.Size{Packets: 12}, Overflow: shaper.DropFrame, Calls: rapid.Bool().Draw(t, "calls"),
		})
		sizes := rapid.SliceOfN(rapid.IntRange(1, 10), 50, 50).Draw(t, "frames")
		for frame, packets := range sizes {
			l.tag = packet.Tag{Flow: 1, Stream: 1, Frame: uint8(frame + 1)}
			l.offer(0, packets, sized(1250))
			l.runUntil(l.now + 8*ms)
		}
		l.runUntil(time.Minute)
		got := make([]int, len(sizes))
		for _, d := range l.sent[0] {
			got[d.tag.Frame-1]++
		}
		for frame := range sizes {
			if got[frame] != 0 && got[frame] != sizes[frame] {
				t.Fatalf("%d of the %d packets of frame %d arrived", got[frame], sizes[frame], frame)
			}
		}
		if stats := l.Stats(0); stats.Sent.Packets < 40 || stats.Queued.Packets != 0 {
			t.Fatalf("the link was not kept busy: %+v", stats)
		}
	})
}

func TestDropFrameSparesKeyFramesAndThoseThatFollowThem(t *testing.T) {
	l := newLink(mbit(10), sched.Class{Rate: mbit(1), Bucket: shaper.Size{Packets: 60}, Overflow: shaper.DropFrame, Calls: true})
	size := func(frame int) int { return map[bool]int{true: 30, false: 5}[frame%50 == 0] }
	for frame := range 250 {
		l.tag = packet.Tag{Flow: 1, Stream: 1, Frame: uint8(frame + 1)}
		l.offer(0, size(frame), sized(1250))
		l.runUntil(l.now + 33*ms)
	}
	var got [250]int
	for _, d := range l.sent[0] {
		got[d.tag.Frame-1]++
	}
	for frame, packets := range got {
		if frame%50 < 4 && packets != size(frame) {
			t.Errorf("%d of the %d packets of frame %d arrived", packets, size(frame), frame)
		}
	}
}

func TestMoveTakesAStreamsPacketsInOrderOutOfAnyQueue(t *testing.T) {
	plain := sched.Class{Rate: mbit(1), Bucket: roomy}
	fair, calls := plain, plain
	fair.Fair, calls.Calls = true, true
	for name, old := range map[string]sched.Class{"fifo": plain, "fair": fair, "calls": calls, "hosts": perHost(mbit(1), roomy)} {
		for _, others := range []int{0, 3} {
			l := newLink(mbit(200_000), old, sched.Class{Rate: mbit(100), Bucket: roomy})
			l.tag = packet.Tag{Flow: 1}
			l.offer(0, 1, sized(1250))
			l.runUntil(ms)
			for length := range 5 {
				l.tag = packet.Tag{Flow: 1}
				l.offer(0, 1, sized(100+length))
				if length < others {
					l.tag = packet.Tag{Flow: 1, Stream: 2}
					l.offer(0, 1, sized(1250))
				}
			}
			l.Move(l.now, packet.Tag{Flow: 1, Stream: 1}, 0, source{}.flow(), 1, source{}.flow())
			l.runUntil(time.Second)
			var early []shaper.Bytes
			for _, d := range l.sent[0][1:] {
				if d.at < 2*ms {
					early = append(early, d.load.Bytes)
				}
			}
			from, to := l.Stats(0), l.Stats(1)
			if !slices.Equal(early, []shaper.Bytes{100, 101, 102, 103, 104}) || to.Sent.Packets != 5 || to.Received != to.Sent ||
				from.Sent.Packets != int64(1+others) || from.Received != from.Sent || !l.Empty() {
				t.Errorf("%s, %d of another stream: moved %v; counted %+v and %+v", name, others, early, from, to)
			}
		}
	}
}
