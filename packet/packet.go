// Package packet holds IP packets in pooled buffers, parses their headers and
// cuts offloaded super-packets into smaller ones. Nothing here allocates for a
// packet, and nothing is safe for concurrent use: one loop owns a pool and all
// of its packets.
package packet

import "time"

const (
	// Headroom is the space in front of every frame for the device's own header.
	Headroom = 10
	// MaxLinkHeader is the longest link-layer header that a packet can carry.
	MaxLinkHeader = 64
	// MaxLength is the length of the largest IP packet.
	MaxLength = ipv6HeaderLength + 65535
)

// Packet is an IP packet, or a super-packet that stands for a run of TCP
// segments or UDP datagrams. It may have a link-layer header in front, which
// travels with it and is never counted.
type Packet struct {
	// Arrived is when the packet entered the shaper.
	Arrived time.Duration
	Offload Offload
	Tag     Tag
	// Mark is the DSCP that the packet came with, and Signalling says that it
	// steers a call. The classifier notes them for a change of rules.
	Mark       uint8
	Signalling bool
	// Urgent says that it is recognised or marked as part of a call.
	Urgent bool
	// Opening says that it is among the first of its flow, which may have no more.
	Opening bool
	// Missing is how many bytes at the end are zeros that stand in for what a
	// capture left out.
	Missing uint16

	next   *Packet
	buffer []byte // ends where the packet ends
	start  uint32 // of the IP header in buffer

	// Parse sets these three for a super-packet.
	segments     uint16
	transport    uint16 // offset of the TCP or UDP header
	headerLength uint16 // IP and transport headers, which every segment repeats

	udpHeaders uint16 // what is no UDP payload in each segment; zero for other protocols
	wellFormed bool

	// NotIP says that the link layer knows this to be something else, whatever
	// it looks like.
	NotIP bool

	linkLength uint8
	sizeClass  uint8
}

// Offload is the work that the kernel has left undone on a packet.
type Offload struct {
	// SegmentSize is the payload of each segment but the last; zero unless this
	// is a super-packet.
	SegmentSize uint16
	// When ChecksumStart is not zero, the checksum from that offset in the IP
	// packet to its end is still to be added to the field at ChecksumOffset
	// behind it.
	ChecksumStart, ChecksumOffset uint16
	// Kind is the device's code for the type of super-packet.
	Kind uint8
}

// IP returns the packet from its IP header on.
func (p *Packet) IP() []byte { return p.buffer[p.start:] }

// Link returns the link-layer header.
func (p *Packet) Link() []byte { return p.buffer[p.start-uint32(p.linkLength) : p.start] }

// Frame returns headroom, link-layer header and IP packet as one slice.
func (p *Packet) Frame() []byte { return p.buffer[p.start-uint32(p.linkLength)-Headroom:] }

// Segments returns how many packets p stands for.
func (p *Packet) Segments() int { return int(p.segments) }

// HeaderLength returns the length of the headers that each segment of a
// super-packet repeats, and zero for an ordinary packet.
func (p *Packet) HeaderLength() int { return int(p.headerLength) }

// SegmentLength returns the IP length of the first segment. Only the last one
// can be shorter.
func (p *Packet) SegmentLength() int {
	if p.segments == 1 {
		return len(p.buffer) - int(p.start)
	}
	return int(p.headerLength) + int(p.Offload.SegmentSize)
}

// UDPPayload returns the payload of all segments of a parsed UDP packet, and
// [Packet.Length] for any other.
func (p *Packet) UDPPayload() int { return p.Length() - int(p.segments)*int(p.udpHeaders) }

// Length returns the sum of the IP lengths of all segments.
func (p *Packet) Length() int {
	return len(p.buffer) - int(p.start) + int(p.segments-1)*int(p.headerLength)
}
