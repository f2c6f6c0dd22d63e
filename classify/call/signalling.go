package call

import (
	"bytes"
	"encoding/binary"
)

// RFC 8489 section 5 and RFC 8656 sections 12.4, 17 and 18.
const (
	stunHeaderLength    = 20
	stunCookie          = 0x2112a442
	stunBindingRequest  = 0x0001
	stunBindingResponse = 0x0101
	turnSend            = 0x0016
	turnData            = 0x0017
	turnDataAttribute   = 0x0013
	// tlvHeaderLength is that of a STUN attribute and of TURN's ChannelData.
	tlvHeaderLength = 4
	maxAttributes   = 8
)

// RFC 3550 section 6.4 and RFC 5761 section 4.
const (
	rtcpHeaderLength   = 8
	rtcpFirstType      = 192
	rtcpSenderReport   = 200
	rtcpReceiverReport = 201
	rtcpLastType       = 223
	rtcpSenderInfo     = 20
	rtcpReportBlock    = 24
)

// RFC 6347 section 4.1.
const (
	dtlsHeaderLength = 13
	dtlsChangeCipher = 20
	dtlsHandshake    = 22
	dtlsData         = 23
	dtlsMajorVersion = 0xfe
)

func hasSTUNCookie(data []byte) bool {
	return len(data) >= 8 && binary.BigEndian.Uint32(data[4:]) == stunCookie && data[0]>>6 == 0
}

func (g *datagram) isSTUN() bool {
	if len(g.data) < 8 || int(g.uint16(2)) != g.length-stunHeaderLength {
		return false
	}
	// The STUN of RFC 3489 has no cookie.
	return hasSTUNCookie(g.data) || g.length%4 == 0 && (g.uint16(0) == stunBindingRequest || g.uint16(0) == stunBindingResponse)
}

// wrapsSTUN looks for STUN behind a relay's own header. One long enough to hold
// IP and UDP headers is a tunnel's, and says nothing about its other packets.
func (g *datagram) wrapsSTUN() bool {
	const tunnelHeaderLength = 28
	for offset := 1; offset < min(tunnelHeaderLength, len(g.data)); offset++ {
		if hasSTUNCookie(g.data[offset:]) && offset+stunHeaderLength+int(g.uint16(offset+2)) <= g.length {
			return true
		}
	}
	return false
}

// unwrapTURN narrows a ChannelData message or a Send or Data indication to what it carries.
func (g *datagram) unwrapTURN() {
	if len(g.data) < tlvHeaderLength {
		return
	}
	if g.data[0]>>6 == 1 {
		if padding := g.length - tlvHeaderLength - int(g.uint16(2)); padding >= 0 && padding < 4 {
			g.narrow(tlvHeaderLength, int(g.uint16(2)))
		}
		return
	}
	if method := g.uint16(0); method != turnSend && method != turnData || !g.isSTUN() {
		return
	}
	for i, offset := 0, stunHeaderLength; i < maxAttributes && offset+tlvHeaderLength <= len(g.data); i++ {
		attribute, size := g.uint16(offset), int(g.uint16(offset+2))
		offset += tlvHeaderLength
		if attribute == turnDataAttribute && offset+size <= g.length {
			g.narrow(offset, size)
			return
		}
		offset += (size + 3) &^ 3
	}
}

func (g *datagram) narrow(offset, length int) {
	g.data, g.length, g.relayed = g.data[offset:min(offset+length, len(g.data))], length, true
}

// isRTCP reports whether RTCP starts at offset. Outside a call that takes a
// report whose length matches its count of blocks.
func (g *datagram) isRTCP(offset int, inCall bool) bool {
	if len(g.data) < offset+rtcpHeaderLength || g.data[offset]>>6 != rtpVersion {
		return false
	}
	packetType, size := g.data[offset+1], 4*(int(g.uint16(offset+2))+1)
	if packetType < rtcpFirstType || packetType > rtcpLastType || size < rtcpHeaderLength || offset+size > g.length {
		return false
	}
	report := rtcpHeaderLength + rtcpReportBlock*int(g.data[offset]&0x1f)
	return inCall || packetType == rtcpReceiverReport && size == report ||
		packetType == rtcpSenderReport && size == report+rtcpSenderInfo
}

func (g *datagram) isDTLS(firstType, lastType byte) bool {
	return len(g.data) >= dtlsHeaderLength && g.data[0] >= firstType && g.data[0] <= lastType &&
		g.data[1] == dtlsMajorVersion && g.data[2] >= 0xfc && dtlsHeaderLength+int(g.uint16(11)) <= g.length
}

func (g *datagram) isDTLSHandshake() bool { return g.isDTLS(dtlsChangeCipher, dtlsHandshake) }

// isSIP looks for a status line, or a method and a SIP address (RFC 3261 section 7).
func (g *datagram) isSIP() bool {
	const shortestMethod, longestMethod = len("ACK"), len("SUBSCRIBE")
	method := 0
	for method < min(len(g.data), longestMethod) && g.data[method]-'A' <= 'Z'-'A' {
		method++
	}
	if method < shortestMethod {
		return false
	}
	for _, scheme := range [...]string{" sip:", " sips:", " tel:"} {
		if bytes.HasPrefix(g.data[method:], []byte(scheme)) {
			return true
		}
	}
	return bytes.HasPrefix(g.data, []byte("SIP/2.0 "))
}
