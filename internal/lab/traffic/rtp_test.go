package traffic

import (
	"testing"
	"time"

	"github.com/pion/rtp"
)

func TestVideoIsDressedAsFramesOfNinePackets(t *testing.T) {
	schedule, buffer := Video(time.Second, 0), make([]byte, 1200)
	if len(schedule) != 30*9 {
		t.Fatalf("%d packets in a second, want 270", len(schedule))
	}
	dress := H264.dresser(buffer, schedule)
	var first, got rtp.Header
	for i := range schedule {
		dress(i)
		if _, err := got.Unmarshal(buffer); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			first = got
		}
		if got.Version != 2 || got.PayloadType != 96 || got.SSRC != first.SSRC || got.Marker != (i%9 == 8) ||
			got.SequenceNumber-first.SequenceNumber != uint16(i) || got.Timestamp-first.Timestamp != uint32(i/9*3000) {
			t.Fatalf("packet %d has %+v, after a first with %+v", i, got, first)
		}
	}
}

func TestATraceSinceATimeCountsOnlyLaterLosses(t *testing.T) {
	// Of five packets 20 ms apart, the first and the fourth are lost.
	trace := Trace{Sent: 5, Arrivals: Arrivals{{Number: 1}, {Number: 2}, {Number: 4}}}
	if late := trace.Since(40*time.Millisecond, Voice(100*time.Millisecond)); late.Sent != 3 || late.Lost() != 1 {
		t.Errorf("%d of %d lost, want 1 of 3", late.Lost(), late.Sent)
	}
}
