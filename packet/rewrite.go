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
