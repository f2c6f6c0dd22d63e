package shaper

import "github.com/weir-shaper/weir/packet"

// LoadOf returns the packets and IP bytes that p stands for.
func LoadOf(p *packet.Packet) Load {
	return Load{Packets: int64(p.Segments()), Bytes: Bytes(p.Length())}
}

// room returns how many of p's leading segments fit beside what is used.
func (s Size) room(used Load, p *packet.Packet) int {
	switch {
	case s.Holds(used.Plus(LoadOf(p))):
		return p.Segments()
	case p.Segments() == 1:
		return 0
	case s.Packets > 0:
		return int(max(0, s.Packets-used.Packets))
	}
	return int(max(0, s.Bytes-used.Bytes)) / p.SegmentLength()
}

// segments returns how many of p's leading segments make a piece of this size:
// one at least.
func (s Size) segments(p *packet.Packet) int { return max(1, s.room(Load{}, p)) }

// excess returns how many segments like p's must go for the size to hold what
// is used.
func (s Size) excess(used Load, p *packet.Packet) int {
	if s.Packets > 0 {
		return int(used.Packets - s.Packets)
	}
	return int(used.Bytes-s.Bytes-1)/max(1, p.SegmentLength()) + 1
}
