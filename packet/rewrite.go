package packet

import "math"

// AddHop raises the time to live or hop limit by one, unless it is at its highest.
func (p *Packet) AddHop() {
	switch ip := header(p.IP()); {
	case ip.isIPv4() && ip[ipv4TimeToLive] < math.MaxUint8:
		ip.updateIPv4(ipv4TimeToLive, ip.uint16At(ipv4TimeToLive)+1<<8)
	case ip.isIPv6() && ip[ipv6HopLimit] < math.MaxUint8:
		ip[ipv6HopLimit]++
	}
}

// The ECN field is the low two bits of the traffic class (RFC 3168 section 5).
const ecnMask, congestionExperienced = 0b11, 0b11

// SetDSCP changes the mark of a parsed packet, and keeps its ECN bits.
func (p *Packet) SetDSCP(dscp uint8) {
	if ip := header(p.IP()); p.wellFormed {
		ip.setTrafficClass(dscp<<2 | ip.trafficClass()&ecnMask)
	}
}

// TakesCongestionMark reports whether the sender of a parsed packet understands ECN.
func (p *Packet) TakesCongestionMark() bool {
	return p.wellFormed && header(p.IP()).trafficClass()&ecnMask != 0
}

// MarkCongestion sets the mark on a packet that takes it.
func (p *Packet) MarkCongestion() {
	ip := header(p.IP())
	ip.setTrafficClass(ip.trafficClass() | congestionExperienced)
}

func (h header) trafficClass() uint8 {
	if h.isIPv4() {
		return h[ipv4TypeOfService]
	}
	return uint8(h.uint16At(0) >> 4)
}

func (h header) setTrafficClass(class uint8) {
	if h.isIPv4() {
		h.updateIPv4(0, h.uint16At(0)&0xff00|uint16(class))
	} else {
		h.setUint16(0, h.uint16At(0)&0xf00f|uint16(class)<<4)
	}
}
