package call

// RFC 3550 section 5.1, RFC 3551 section 6 and RFC 8285 section 4.
const (
	rtpVersion       = 2
	rtpHeaderLength  = 12
	rtpSourceOffset  = 8
	rtpExtensionBit  = 0x10
	rtpMarkerBit     = 0x80
	oneByteExtension = 0xbede
	twoByteExtension = 0x1000
	mpegAudioType    = 14
)

// rtpHeader is what may be an RTP header, at some offset in a datagram.
type rtpHeader struct {
	source, timestamp uint32
	sequence          uint16
	size              uint16 // of what follows the header
	offset            uint8
	payloadType       uint8
	marker            bool
	extended          bool // by a standard extension, which chance seldom imitates
	transportStream   bool
}

func (g *datagram) mayBeRTP(offset int) bool {
	return offset+rtpHeaderLength <= len(g.data) && g.data[offset]>>6 == rtpVersion
}

// readRTP fills h from an offset that may be RTP, and reports whether the header fits the datagram.
func (g *datagram) readRTP(offset int, h *rtpHeader) bool {
	first, second := g.data[offset], g.data[offset+1]
	h.sequence, h.timestamp, h.source = g.uint16(offset+2), g.uint32(offset+4), g.uint32(offset+rtpSourceOffset)
	h.offset, h.payloadType, h.marker = uint8(offset), second&^rtpMarkerBit, second&rtpMarkerBit != 0
	end := offset + rtpHeaderLength + 4*int(first&0x0f)
	h.extended = false
	if first&rtpExtensionBit != 0 && end+4 <= len(g.data) {
		profile := g.uint16(end)
		h.extended = profile == oneByteExtension || profile&^0x0f == twoByteExtension
		if h.extended { // other extensions may be encrypted, length and all
			end += 4 + 4*int(g.uint16(end+2))
		}
	}
	h.size, h.transportStream = uint16(max(0, g.length-end)), g.isTransportStream(end)
	return end <= g.length
}
