package shaper

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

const (
	// A frame this many times the stream's average is taken for a key frame.
	keyFrameRatio, averageFrames = 2, 16
	// Making room means looking through the queue. A frame may do so a few
	// times, unless it follows the last one sooner than video does.
	evictionsPerFrame, shortestFrameGap = 6, 8 * time.Millisecond
)

// frame follows the newest video frame of a stream.
//
// A decoder that has lost a frame shows no right picture until the next key
// frame, and a full bucket never has room for one. So a new frame pushes out
// the newest ordinary frame that waits, and once it proves to be a key frame,
// all that wait: it replaces them, and the frames after it get the room.
type frame struct {
	tag            packet.Tag
	began          time.Duration
	bytes, average Bytes
	evictions      int
	condemned      bool
}

// frames follows the newest frames of the streams in a queue. Streams that
// share a place disturb each other, and then lose parts of frames.
type frames [64]frame

func (f *frames) of(tag packet.Tag) *frame { return &f[(tag.Flow*5+uint32(tag.Stream))%uint32(len(f))] }

func (f *frame) note(p *packet.Packet) {
	if f.tag != p.Tag {
		next := frame{tag: p.Tag, began: p.Arrived, average: f.bytes}
		if f.average > 0 {
			next.average = f.average + (f.bytes-f.average)/averageFrames
		}
		if p.Arrived-f.began >= shortestFrameGap {
			next.evictions = evictionsPerFrame
		}
		*f = next
	}
	f.bytes += Bytes(p.Length())
}

// fit returns what of p may join a line, in a bucket that holds what is used. A
// video frame that does not fit is dropped whole: its packets in the line, p,
// and those to come. fit also returns the load that it removed from the line.
func (f *frame) fit(l *line, capacity Size, used Load, pool *packet.Pool, p *packet.Packet, drop Drop) (kept *packet.Packet, removed Load) {
	if p.Tag.Frame == 0 {
		return KeepSegments(pool, p, capacity.admits(used, p), drop, Overflowed), removed
	}
	overflow := func(p *packet.Packet) { drop(p, Overflowed) }
	for f.note(p); !f.condemned; f.evictions-- {
		if capacity.admits(used.Minus(removed), p) >= p.Segments() {
			return p, removed
		}
		var evicted Load
		if f.evictions > 0 {
			evicted = f.evict(l, overflow)
		}
		if f.condemned = evicted.Packets == 0; f.condemned && f.bytes > Bytes(p.Length()) {
			evicted = l.remove(func(p *packet.Packet) bool { return p.Tag == f.tag }, overflow)
		}
		removed = removed.Plus(evicted)
	}
	overflow(p)
	return nil, removed
}

// evict drops earlier frames of the stream, but never the oldest in the line,
// which may have begun to leave.
func (f *frame) evict(l *line, drop func(*packet.Packet)) Load {
	earlier := func(t packet.Tag) bool { return t != f.tag && t.Flow == f.tag.Flow && t.Stream == f.tag.Stream }
	var oldest, run, victim packet.Tag
	var runBytes Bytes
	endRun := func() {
		if run != oldest && runBytes <= keyFrameRatio*f.average {
			victim = run
		}
	}
	for p := range l.packets.All() {
		if !earlier(p.Tag) {
			continue
		}
		if p.Tag != run {
			endRun()
			run, runBytes = p.Tag, 0
		}
		if runBytes += Bytes(p.Length()); oldest == (packet.Tag{}) {
			oldest = run
		}
	}
	endRun()
	isKey := f.bytes > keyFrameRatio*f.average
	return l.remove(func(p *packet.Packet) bool { return earlier(p.Tag) && p.Tag != oldest && (isKey || p.Tag == victim) }, drop)
}
