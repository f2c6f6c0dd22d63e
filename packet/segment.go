package packet

// findSegments records the layout of a super-packet.
func (p *Packet) findSegments(h *Headers) bool {
	transport := header(p.IP()[h.Transport:])
	var length, checksum int
	switch {
	case h.Fragment != Whole:
		return false
	case h.Protocol == UDP:
		length, checksum = UDPHeaderLength, udpChecksum
	case h.Protocol == TCP && len(transport) >= tcpHeaderLength:
		length, checksum = max(int(transport[tcpDataOffset]>>4)*4, tcpHeaderLength), tcpChecksum
	default:
		return false
	}
	payload, size := len(transport)-length, int(p.Offload.SegmentSize)
	if payload <= 0 || h.Transport+length > 0xffff {
		return false
	}
	p.segments = uint16((payload + size - 1) / size)
	p.transport, p.headerLength = uint16(h.Transport), uint16(h.Transport+length)
	if p.Offload.ChecksumStart == 0 {
		// A network card merged this one and vouched for its checksums. The
		// segments need new ones.
		transport.setUint16(checksum, pseudoHeaderSum(h, len(transport)))
	}
	p.Offload.ChecksumStart, p.Offload.ChecksumOffset = p.transport, uint16(checksum)
	return true
}

// Cut removes the first n segments from a parsed super-packet that has more
// than n, and returns them as a packet of their own. The payload is not
// summed: both parts leave their checksums to the kernel.
func (pool *Pool) Cut(p *Packet, n int) *Packet {
	payload := n * int(p.Offload.SegmentSize)
	front := pool.Copy(p.Link(), p.IP()[:int(p.headerLength)+payload])
	front.Arrived, front.Offload, front.udpHeaders, front.wellFormed = p.Arrived, p.Offload, p.udpHeaders, true
	front.Tag, front.Signalling, front.Mark, front.Urgent, front.Opening = p.Tag, p.Signalling, p.Mark, p.Urgent, p.Opening
	front.segments, front.transport, front.headerLength = uint16(n), p.transport, p.headerLength

	whole := len(p.IP())
	headers := front.buffer[Headroom : front.start+uint32(p.headerLength)]
	p.start += uint32(payload)
	p.segments -= uint16(n)
	copy(p.Frame()[Headroom:], headers)

	if ip := header(p.IP()); ip.isIPv4() {
		ip.updateIPv4(ipv4ID, ip.uint16At(ipv4ID)+uint16(n))
	}
	if p.Offload.ChecksumOffset == tcpChecksum {
		first, rest := front.transportHeader(), p.transportHeader()
		rest.setUint32(tcpSequence, rest.uint32At(tcpSequence)+uint32(payload))
		first[tcpFlags] &^= tcpFIN | tcpPSH
		rest[tcpFlags] &^= tcpCWR
	}
	front.shortenFrom(whole)
	p.shortenFrom(whole)
	return front
}

func (p *Packet) transportHeader() header { return p.IP()[p.transport:] }

// shortenFrom brings the headers of a packet that was oldLength long in line
// with its length now.
func (p *Packet) shortenFrom(oldLength int) {
	ip, transport := header(p.IP()), p.transportHeader()
	if ip.isIPv4() {
		ip.updateIPv4(ipv4TotalLength, uint16(len(ip)))
	} else {
		ip.setUint16(ipv6PayloadLength, uint16(len(ip)-ipv6HeaderLength))
	}
	if p.Offload.ChecksumOffset == udpChecksum {
		transport.setUint16(udpLength, uint16(len(transport)))
	}
	// The checksum field holds the sum of the pseudo-header, length included.
	field := int(p.Offload.ChecksumOffset)
	transport.setUint16(field, replaceInSum(transport.uint16At(field), uint16(oldLength-int(p.transport)), uint16(len(transport))))
}
