package ping

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyTheFirstTrueReplyCounts(t *testing.T) {
	sent := time.Now()
	p := &Pinger{id: 7}
	p.pending[9] = probe{sequence: 9, token: 0xfeed, sent: sent}
	for _, wrong := range []answer{
		{id: 8, sequence: 9, token: 0xfeed}, {id: 7, sequence: 9 + remembered, token: 0xfeed}, {id: 7, sequence: 9, token: 0xfeee}, {id: 7},
	} {
		if _, ok := p.match(wrong, sent.Add(time.Millisecond)); ok {
			t.Errorf("%+v counts as a reply", wrong)
		}
	}
	right := answer{id: 7, sequence: 9, token: 0xfeed}
	if reply, ok := p.match(right, sent.Add(time.Millisecond)); !ok || reply.Delay != time.Millisecond {
		t.Errorf("the true reply gives %+v, %v", reply, ok)
	}
	if _, ok := p.match(right, sent.Add(time.Second)); ok {
		t.Error("a duplicate counts")
	}
}

func TestATimestampReplyIsReadUnlessItIsCutShort(t *testing.T) {
	header := append([]byte{0x45}, make([]byte, 19)...)
	// RFC 792: type, code, checksum, identifier, sequence, and the times of origin, receipt and transmission.
	whole := slices.Concat(header, []byte{14, 0, 0, 0, 0, 7, 0, 9, 0, 0, 0xfe, 0xed, 0, 0, 3, 0xe8, 0, 0, 3, 0xe9})
	if got, _ := parseAnswer(whole, true); got != (answer{7, 9, 0xfeed, time.Second, true}) {
		t.Errorf("read %+v", got)
	}
	for length := range whole {
		if _, ok := parseAnswer(whole[:length], true); ok {
			t.Errorf("%d bytes count as a reply", length)
		}
	}
}
