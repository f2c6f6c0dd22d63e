package shaper

import "github.com/weir-shaper/weir/packet"

// Framing is how a link packs bytes into cells.
type Framing uint8

// The framings.
const (
	Unframed Framing = iota
	ATM              // 53 bytes for each 48 begun
	PTM              // 65 bytes for each 64
)

// Overhead is what a link adds to each IP packet. The zero value adds nothing.
type Overhead struct {
	Added   Bytes // may be negative
	Least   Bytes // that a packet costs, before framing
	Framing Framing
}

// OnWire returns what an IP packet of this length costs on the link.
func (o Overhead) OnWire(length Bytes) Bytes {
	length = max(length+o.Added, o.Least, 1)
	switch o.Framing {
	case ATM:
		return (length + 47) / 48 * 53
	case PTM:
		return length + (length+63)/64
	default:
		return length
	}
}

// LoadOf returns what all the segments of p cost on the link.
func (o Overhead) LoadOf(p *packet.Packet) Load {
	load := LoadOf(p)
	if load.Packets == 1 {
		return Load{1, o.OnWire(load.Bytes)}
	}
	full, size := Bytes(load.Packets-1), Bytes(p.SegmentLength())
	return Load{load.Packets, full*o.OnWire(size) + o.OnWire(load.Bytes-full*size)}
}
