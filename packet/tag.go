package packet

// Tag is what the classifier tells the queues about a packet. The zero value
// tells nothing.
type Tag struct {
	// Flow is the flow's number in the classifier's table.
	Flow uint32
	// Stream numbers the media streams of a call's flow, from 1.
	Stream uint8
	// Frame is shared by the packets of one video frame; zero if none is visible.
	Frame uint8
}

// MayBelongTo reports whether a packet with this tag is part of the other's
// stream, or of its flow and not known to be part of another stream.
func (t Tag) MayBelongTo(other Tag) bool {
	return t.Flow == other.Flow && (t.Stream == other.Stream || t.Stream == 0)
}
