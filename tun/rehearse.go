package tun

import "github.com/weir-shaper/weir/packet"

// toNobody is an empty IPv4 packet that the kernel discards without counting an
// error: an experimental protocol (RFC 3692) from no address to the multicast
// group that is never assigned (RFC 1112 section 4).
var toNobody = []byte{0x45, 0, 0, 20, 0, 0, 0, 0, 1, 253, 0xd8, 0xed, 0, 0, 0, 0, 224, 0, 0, 0}

// Rehearse makes a write like that of p to a TUN device, which comes to nothing.
// After a sleep the kernel's code and p's bytes are out of the processor's
// caches, and the time to fetch them is most of the error in a departure.
func (d *Device) Rehearse(p *packet.Packet) {
	standIn := d.standIns.Copy(nil, p.IP()[:p.SegmentLength()])
	if copy(standIn.IP(), toNobody) == len(toNobody) {
		_ = d.Write(standIn) // the real write reports a broken device
	}
	d.standIns.Release(standIn)
}
