package classify_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet/packettest"

	"github.com/weir-shaper/weir/packet"
)

var (
	outward = packettest.Spec{From: "198.51.100.2:40000", To: "203.0.113.1:443"}
	inward  = packettest.Spec{From: outward.To, To: outward.From}
	phone   = [][]classify.Rule{{{Local: prefixes("192.168.1.9/32"), LocalPorts: ranges{{5060, 5060}}}}, nil}
)

// scriptedNAT answers when the test says so.
type scriptedNAT struct {
	asked   []packet.Flow
	answers []classify.Translation
}

func (n *scriptedNAT) Ask(key packet.Flow) bool {
	n.asked = append(n.asked, key)
	return true
}

func (n *scriptedNAT) Answer() (answer classify.Translation, ok bool) {
	if len(n.answers) == 0 {
		return answer, false
	}
	answer, n.answers = n.answers[0], n.answers[1:]
	return answer, true
}

// reply answers the last question. An empty host is an unknown flow.
func (n *scriptedNAT) reply(host string) {
	answer := classify.Translation{Key: n.asked[len(n.asked)-1], LocalPort: 5060}
	if host != "" {
		answer.Known, answer.Local = true, netip.MustParseAddr(host).As16()
	}
	n.answers = append(n.answers, answer)
}

func (s *sorter) wantClasses(t *testing.T, now time.Duration, want ...int) {
	t.Helper()
	if s.sort(now, s.Released(now)); !slices.Equal(s.classes, want) {
		t.Fatalf("classes %v at %v, want %v", s.classes, now, want)
	}
}

func TestNewFlowWaitsToLearnTheHostBehindTheNAT(t *testing.T) {
	for download, spec := range map[bool]packettest.Spec{false: outward, true: inward} {
		nat := &scriptedNAT{}
		s := sorter{Classifier: classify.New(phone, classify.Options{Download: download, NAT: nat})}
		s.sort(0, spec.Packet(&s.pool))
		s.sort(0, spec.Packet(&s.pool))
		s.wantClasses(t, 0)
		nat.reply("192.168.1.9")
		s.wantClasses(t, 1, 0, 0)
		s.sort(time.Second, spec.Packet(&s.pool))
		s.wantClasses(t, time.Second, 0, 0, 0)

		// After a pause the port may belong to another host.
		s.sort(11*time.Second, spec.Packet(&s.pool))
		nat.reply("192.168.1.10")
		s.wantClasses(t, 11*time.Second, 0, 0, 0, 1)
		if len(nat.asked) != 2 || nat.asked[0].LocalPort != 40000 {
			t.Errorf("asked %+v", nat.asked)
		}
	}
}

func TestSilentOrUnknowingNATDelaysAFlowOnceAndIsAskedAgain(t *testing.T) {
	nat := &scriptedNAT{}
	s := sorter{Classifier: classify.New(phone, classify.Options{Download: true, NAT: nat})}
	s.sort(0, inward.Packet(&s.pool))
	s.wantClasses(t, classify.MaxHold-1)
	nat.reply("")
	s.wantClasses(t, classify.MaxHold, 1)
	nat.reply("192.168.1.9")
	s.wantClasses(t, classify.MaxHold, 1)
	s.sort(time.Second, inward.Packet(&s.pool))
	s.wantClasses(t, time.Second, 1, 0)
	if len(nat.asked) != 2 {
		t.Errorf("asked %d times", len(nat.asked))
	}
}

func TestDownloadFollowsTheMarkOfItsUpload(t *testing.T) {
	rules, marks := [][]classify.Rule{{{UploadDSCPs: []uint8{46}}}, nil}, classify.NewUploadMarks()
	up := sorter{Classifier: classify.New(rules, classify.Options{UploadMarks: marks})}
	down := sorter{Classifier: classify.New(rules, classify.Options{UploadMarks: marks, Download: true})}
	markedOut, markedIn := outward, inward
	markedOut.TrafficClass, markedIn.TrafficClass = 46<<2, 46<<2

	down.sort(0, markedIn.Packet(&down.pool)) // an arriving mark counts for nothing
	for _, spec := range []packettest.Spec{markedOut, outward, markedOut} {
		up.sort(0, spec.Packet(&up.pool))
		down.sort(0, inward.Packet(&down.pool))
	}
	down.sort(2*time.Minute, inward.Packet(&down.pool))
	up.wantClasses(t, 0, 0, 1, 0)
	down.wantClasses(t, 2*time.Minute, 1, 0, 1, 0, 1)
}
