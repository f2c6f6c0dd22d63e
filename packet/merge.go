package packet

import "bytes"

// MaxMerged is the most datagrams in a super-packet that every kernel takes
// (UDP_MAX_SEGMENTS).
const MaxMerged = 64

// Merger joins UDP datagrams into a super-packet that segmentation turns back
// into the same datagrams, bit for bit. The zero value is empty.
type Merger struct {
	packet *Packet
	roomy  bool // the packet has been moved to a buffer of the largest size
}

// Start takes ownership of a parsed packet, unless it reports that nothing could
// join that. The merger must be empty.
func (m *Merger) Start(p *Packet) bool {
	if !p.isPlainDatagram() {
		return false
	}
	m.packet, m.roomy = p, false
	return true
}

// Empty reports whether the merger holds no packet.
func (m *Merger) Empty() bool { return m.packet == nil }

// Join adds a copy of p if it continues the merger's datagrams.
func (m *Merger) Join(pool *Pool, p *Packet) bool {
	run := m.packet
	headers, size := int(run.udpHeaders), run.SegmentLength()
	switch {
	case run.segments == MaxMerged || len(run.IP())+size > 0xffff || len(p.IP()) != size || !p.isPlainDatagram():
		return false
	case !bytes.Equal(run.Link(), p.Link()) || !run.isContinuedBy(p) || !p.hasRightChecksum():
		return false
	case !m.roomy:
		if !run.hasRightChecksum() {
			return false
		}
		m.packet, m.roomy = pool.get(len(run.Link()), MaxLength), true
		m.packet.startRun(run)
		pool.Release(run)
		run = m.packet
	}
	run.buffer = append(run.buffer, p.IP()[headers:]...)
	run.segments++
	return true
}

// Take empties the merger. The caller owns the packet, whose Offload.Kind is yet to be set.
func (m *Merger) Take() (p *Packet) {
	if p, m.packet = m.packet, nil; m.roomy {
		p.shortenFrom(p.SegmentLength())
	}
	return p
}

// isPlainDatagram reports whether p is whole, with a payload and a checksum, and
// without IP options or extension headers.
func (p *Packet) isPlainDatagram() bool {
	ip, headers := header(p.IP()), int(p.udpHeaders)
	if p.Offload.SegmentSize != 0 || headers == 0 || len(ip) <= headers {
		return false
	}
	if ip.isIPv4() {
		if headers != ipv4HeaderLength+UDPHeaderLength || ip.uint16At(ipv4Fragment)&(ipv4MoreFragments|ipv4FragmentOffset) != 0 {
			return false
		}
	} else if ip[ipv6NextHeader] != UDP {
		return false
	}
	udp := ip[headers-UDPHeaderLength:]
	return int(udp.uint16At(udpLength)) == len(udp) && udp.uint16At(udpChecksum) != 0
}

func (p *Packet) isContinuedBy(next *Packet) bool {
	a, b, ports := header(p.IP()), header(next.IP()), int(p.udpHeaders)-UDPHeaderLength+portsLength
	if !a.isIPv4() {
		return bytes.Equal(a[:ports], b[:ports])
	}
	return b.uint16At(ipv4ID) == a.uint16At(ipv4ID)+p.segments && bytes.Equal(a[:ipv4ID], b[:ipv4ID]) &&
		bytes.Equal(a[ipv4Fragment:ipv4Checksum], b[ipv4Fragment:ipv4Checksum]) && bytes.Equal(a[ipv4Source:ports], b[ipv4Source:ports])
}

// hasRightChecksum keeps a damaged datagram from getting a new one.
func (p *Packet) hasRightChecksum() bool {
	transport := int(p.udpHeaders) - UDPHeaderLength
	udp := header(p.IP()[transport:])
	if p.Offload.ChecksumStart != 0 {
		return int(p.Offload.ChecksumStart) == transport && p.Offload.ChecksumOffset == udpChecksum
	}
	return fold(uint32(p.udpPseudoHeaderSum())+uint32(sumOf(udp))) == 0xffff
}

func (p *Packet) udpPseudoHeaderSum() uint16 {
	transport, source := int(p.udpHeaders)-UDPHeaderLength, ipv6Source
	if header(p.IP()).isIPv4() {
		source = ipv4Source
	}
	return fold(uint32(sumOf(p.IP()[source:transport])) + UDP + uint32(len(p.IP())-transport))
}

// startRun makes p a super-packet with first as its only segment.
func (p *Packet) startRun(first *Packet) {
	p.buffer = append(p.buffer[:p.start], first.IP()...)
	copy(p.Link(), first.Link())
	p.udpHeaders, p.headerLength, p.transport = first.udpHeaders, first.udpHeaders, first.udpHeaders-UDPHeaderLength
	p.Offload = Offload{SegmentSize: uint16(len(p.IP())) - p.headerLength, ChecksumStart: p.transport, ChecksumOffset: udpChecksum}
	p.transportHeader().setUint16(udpChecksum, p.udpPseudoHeaderSum())
}
