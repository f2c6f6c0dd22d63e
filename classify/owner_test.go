package classify_test

import (
	"testing"

	"github.com/weir-shaper/weir/classify"
)

func TestRulesFitTheOwnerOfAFlow(t *testing.T) {
	backup := &classify.Owner{Name: "backup.py", Aliases: []string{"python3"}, UID: 34, Cgroup: "/system.slice/backup.service/job"}
	for _, c := range []struct {
		rule  classify.Rule
		owner *classify.Owner
		class int
	}{
		{classify.Rule{Apps: []string{"curl", "python3"}}, backup, 0},
		{classify.Rule{Apps: []string{"backup.py2"}}, backup, 1},
		{classify.Rule{Apps: []string{"transmission-daemon"}}, &classify.Owner{Name: "transmission-da", NameIsCut: true}, 0},
		{classify.Rule{Apps: []string{"backup.py"}, Users: []uint32{0}}, backup, 1},
		{classify.Rule{Users: []uint32{34}}, backup, 0},
		{classify.Rule{Users: []uint32{0}}, nil, 1},
		{classify.Rule{Units: []string{"backup"}}, backup, 0},
		{classify.Rule{Units: []string{"/system.slice"}}, backup, 0},
		{classify.Rule{Units: []string{"/system.slice/backup"}}, backup, 1},
		{classify.Rule{Units: []string{"/backup.service"}}, backup, 1},
	} {
		nat := &scriptedNAT{}
		s := sorter{Classifier: classify.New([][]classify.Rule{{c.rule}, nil}, classify.Options{NAT: nat, OwnersOnly: true})}
		s.sort(0, outward.Packet(&s.pool))
		nat.answers = append(nat.answers, classify.Translation{Key: nat.asked[0], Owner: c.owner})
		if s.sort(0, s.Released(0)); len(s.classes) != 1 || s.classes[0] != c.class {
			t.Errorf("%+v of %+v: classes %v, want %d", c.rule, c.owner, s.classes, c.class)
		}
	}
}

func TestNoPacketWaitsForAnOwnerThatNoRuleNeeds(t *testing.T) {
	nat := &scriptedNAT{}
	s := sorter{Classifier: classify.New(phone, classify.Options{NAT: nat, OwnersOnly: true})}
	if s.sort(0, outward.Packet(&s.pool)); len(nat.asked) != 0 || len(s.classes) != 1 {
		t.Errorf("asked %v, classes %v", nat.asked, s.classes)
	}
}
