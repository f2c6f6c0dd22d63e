package traffic

import (
	"crypto/rand"
	"encoding/binary"
	"time"
)

// rtpHeaderBytes is the fixed header of RFC 3550, section 5.1.
const rtpHeaderBytes = 12

// RTP says how a stream's packets are dressed. Departures of the same time make one frame.
type RTP struct {
	PayloadType uint8
	ClockHertz  int64
	// Video marks the last packet of each frame, where audio marks the first of the stream
	// (RFC 3551, sections 4.1 and 5).
	Video bool
}

// The formats of a telephone call, and of video under the first dynamic payload type.
var (
	G711 = &RTP{PayloadType: 0, ClockHertz: 8000}
	H264 = &RTP{PayloadType: 96, ClockHertz: 90000, Video: true}
)

// headerBytes is what comes before a packet's stamp.
func (r *RTP) headerBytes() int {
	if r == nil {
		return 0
	}
	return rtpHeaderBytes
}

// dresser fills a buffer with noise, and returns what writes the header of each packet into it.
// The source, the first sequence number and the first timestamp are random, as RFC 3550 asks.
func (r *RTP) dresser(buffer []byte, schedule Schedule) func(number int) {
	if r == nil {
		return func(int) {}
	}
	const version2, marker = 0x80, 0x80
	_, _ = rand.Read(buffer) // it never fails
	sequence, timestamp := buffer[2:4], buffer[4:8]
	firstSequence, firstTimestamp := binary.BigEndian.Uint16(sequence), binary.BigEndian.Uint32(timestamp)
	return func(number int) {
		at := schedule[number].At
		endsFrame := number == len(schedule)-1 || schedule[number+1].At != at
		buffer[0], buffer[1] = version2, r.PayloadType
		if r.Video && endsFrame || !r.Video && number == 0 {
			buffer[1] |= marker
		}
		ticks := (int64(at-schedule[0].At)*r.ClockHertz + int64(time.Second/2)) / int64(time.Second)
		binary.BigEndian.PutUint16(sequence, firstSequence+uint16(number))
		binary.BigEndian.PutUint32(timestamp, firstTimestamp+uint32(ticks))
	}
}
