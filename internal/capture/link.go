package capture

import (
	"encoding/binary"

	"github.com/gopacket/gopacket/layers"
)

// The headers are stepped over here, as gopacket allocates for each PPP, PPPoE
// and MPLS header that it decodes. Layouts: tcpdump.org/linktypes.html.
const (
	ethernetType, ethernetLength = 12, 14
	cookedType, cookedLength     = 14, 16
	cooked2Type, cooked2Length   = 0, 20
	ciscoType, ciscoLength       = 2, 4
	vlanType, vlanLength         = 2, 4
	snapType, snapLength         = 6, 8
	loopbackLength               = 4
	pppoeLength                  = 6 // RFC 2516 section 4
	labelLength                  = 4 // RFC 3032 section 2.1

	// Raw IP has these numbers in files from before it got a portable one.
	linkRawLinux, linkRawOpenBSD layers.LinkType = 12, 14
	// oldQinQ is the outer tag of switches that predate IEEE 802.1ad.
	oldQinQ layers.EthernetType = 0x9100
	// An Ethernet type up to this is a length, with an LLC header behind it.
	largestEthernetLength = 1500

	snapPrefix = "\xaa\xaa\x03\x00\x00\x00" // RFC 1042
	hdlcPrefix = "\xff\x03"                 // RFC 1662 section 3.1
)

// behindLink returns what follows a frame's link-layer headers if they allow
// that it is IP, and whether the link type is known.
func behindLink(link layers.LinkType, frame []byte) (ip []byte, known bool) {
	switch link {
	case layers.LinkTypeEthernet:
		return behindType(frame, ethernetType, ethernetLength), true
	case layers.LinkTypeLinuxSLL:
		return behindType(frame, cookedType, cookedLength), true
	case layers.LinkTypeLinuxSLL2:
		return behindType(frame, cooked2Type, cooked2Length), true
	case layers.LinkTypeC_HDLC:
		return behindType(frame, ciscoType, ciscoLength), true
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, linkRawLinux, linkRawOpenBSD:
		return frame, true
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		// The address family's number and byte order differ between systems.
		return skip(frame, loopbackLength), true
	case layers.LinkTypePPP, layers.LinkTypePPP_HDLC:
		return behindPPP(frame), true
	case layers.LinkTypePPPEthernet:
		return behindPPP(skip(frame, pppoeLength)), true
	}
	return nil, false
}

// behindType follows a header of the given length that holds an Ethernet type.
func behindType(frame []byte, typeOffset, length int) []byte {
	for len(frame) >= length {
		next := layers.EthernetType(binary.BigEndian.Uint16(frame[typeOffset:]))
		switch frame = frame[length:]; next {
		case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6:
			return frame
		case layers.EthernetTypeDot1Q, layers.EthernetTypeQinQ, oldQinQ:
			typeOffset, length = vlanType, vlanLength
		case layers.EthernetTypePPPoESession:
			return behindPPP(skip(frame, pppoeLength))
		case layers.EthernetTypeMPLSUnicast, layers.EthernetTypeMPLSMulticast:
			return behindLabels(frame)
		default:
			if next > largestEthernetLength || !hasPrefix(frame, snapPrefix) {
				return nil
			}
			typeOffset, length = snapType, snapLength
		}
	}
	return nil
}

func behindPPP(frame []byte) []byte {
	if hasPrefix(frame, hdlcPrefix) {
		frame = frame[len(hdlcPrefix):]
	}
	if len(frame) < 2 {
		return nil
	}
	protocol, payload := layers.PPPType(binary.BigEndian.Uint16(frame)), frame[2:]
	if frame[0]&1 == 1 { // compressed to one byte, RFC 1661 section 6.5
		protocol, payload = layers.PPPType(frame[0]), frame[1:]
	}
	switch protocol {
	case layers.PPPTypeIPv4, layers.PPPTypeIPv6:
		return payload
	case layers.PPPTypeMPLSUnicast, layers.PPPTypeMPLSMulticast:
		return behindLabels(payload)
	}
	return nil
}

func behindLabels(frame []byte) []byte {
	for ; len(frame) >= labelLength; frame = frame[labelLength:] {
		if bottomOfStack := frame[2]&1 == 1; bottomOfStack {
			return frame[labelLength:]
		}
	}
	return nil
}

func skip(frame []byte, n int) []byte { return frame[min(n, len(frame)):] }

func hasPrefix(frame []byte, prefix string) bool {
	return len(frame) >= len(prefix) && string(frame[:len(prefix)]) == prefix
}
