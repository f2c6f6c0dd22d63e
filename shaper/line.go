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
func (l *line) remove(wanted func(*packet.Packet) bool, take func(*packet.Packet)) (removed Load) {
	all := l.packets
	for l.packets = (packet.Queue{}); !all.Empty(); {
		if p := all.Pop(); wanted(p) {
			removed = removed.Plus(LoadOf(p))
			take(p)
		} else {
			l.packets.Push(p)
		}
	}
	l.waiting = l.waiting.Minus(removed)
	return removed
}

func belongingTo(stream packet.Tag) func(*packet.Packet) bool {
	return func(p *packet.Packet) bool { return p.Tag.MayBelongTo(stream) }
}
