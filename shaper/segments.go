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

// admits is room for a bucket, which always has room for one packet.
func (s Size) admits(used Load, p *packet.Packet) int {
	if used.Packets <= 0 {
		return s.segments(p)
	}
	return s.room(used, p)
}

// overfull reports whether a bucket of this size must give up some of what is used.
func (s Size) overfull(used Load) bool { return used.Packets > 1 && !s.Holds(used) }

// excess returns how many segments like p's an overfull bucket must give up.
func (s Size) excess(used Load, p *packet.Packet) int {
	if s.Packets > 0 {
		return int(used.Packets - s.Packets)
	}
	return int(min(int64(used.Bytes-s.Bytes-1)/int64(max(1, p.SegmentLength()))+1, used.Packets-1))
}
