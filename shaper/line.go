package shaper

import "github.com/weir-shaper/weir/packet"

// line is packets in order, and their sum.
type line struct {
	packets packet.Queue
	waiting Load
}

func (l *line) push(p *packet.Packet) {
	l.packets.Push(p)
	l.waiting = l.waiting.Plus(LoadOf(p))
}

func (l *line) pop(pool *packet.Pool, segments int) *packet.Packet {
	p := l.packets.PopSegments(pool, segments)
	l.waiting = l.waiting.Minus(LoadOf(p))
	return p
}

// remove hands the packets that are wanted to take, in order, and returns their
// sum. It looks at every packet.
func (l *line) remove(wanted func(packet.Tag) bool, take func(*packet.Packet)) (removed Load) {
	all := l.packets
	for l.packets = (packet.Queue{}); !all.Empty(); {
		if p := all.Pop(); wanted(p.Tag) {
			removed = removed.Plus(LoadOf(p))
			take(p)
		} else {
			l.packets.Push(p)
		}
	}
	l.waiting = l.waiting.Minus(removed)
	return removed
}

func (l *line) withdraw(stream packet.Tag, to *packet.Queue) Load {
	return l.remove(func(t packet.Tag) bool { return t.MayBelongTo(stream) }, to.Push)
}

// frame follows the newest video frame of a stream.
type frame struct {
	tag       packet.Tag
	condemned bool
}

// fit returns what of p may join the line, given room for so many of its
// segments. Where a video frame does not fit whole, it drops all of it: the
// packets in the line, p, and those to come. It returns the load removed from
// the line.
func (f *frame) fit(l *line, pool *packet.Pool, p *packet.Packet, room int, drop Drop) (kept *packet.Packet, removed Load) {
	if p.Tag.Frame == 0 {
		return KeepSegments(pool, p, room, drop, Overflowed), removed
	}
	begun := f.tag == p.Tag
	if !begun {
		*f = frame{tag: p.Tag}
	}
	if room >= p.Segments() && !f.condemned {
		return p, removed
	}
	if begun && !f.condemned {
		removed = l.remove(func(t packet.Tag) bool { return t == f.tag }, func(p *packet.Packet) { drop(p, Overflowed) })
	}
	f.condemned = true
	drop(p, Overflowed)
	return nil, removed
}

// frames follows the newest frames of the streams in a queue. Streams that
// share a place disturb each other, and then lose parts of frames.
type frames [64]frame

func (f *frames) of(tag packet.Tag) *frame { return &f[(tag.Flow*5+uint32(tag.Stream))%uint32(len(f))] }
