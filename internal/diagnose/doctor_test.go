package diagnose

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/control"
)

// patient is a daemon with a class "tv" in each direction.
type patient struct {
	*testing.T
	control.Status
	doctor *Doctor
	log    strings.Builder
}

func admit(t *testing.T) *patient {
	p := &patient{T: t}
	p.Upload.Classes, p.Download.Classes = []control.Class{{Name: "tv"}}, []control.Class{{Name: "tv"}}
	p.doctor = New(slog.New(slog.NewTextHandler(&p.log, nil)))
	return p
}

// live lets time pass, with a step and a review every two seconds.
func (p *patient) live(seconds int, step func()) {
	for range seconds / 2 {
		p.Upload.Classes, p.Download.Classes = slices.Clone(p.Upload.Classes), slices.Clone(p.Download.Classes)
		p.Process.UptimeUS += 2e6
		step()
		p.doctor.Review(p.Status)
	}
}

func (*patient) rest()       {}
func (p *patient) upload()   { p.Upload.Classes[0].ReceivedPackets++ }
func (p *patient) overflow() { p.Download.Classes[0].Drops.Overflow += 7 }

// want checks that there is one warning for each text, which it contains.
func (p *patient) want(texts ...string) {
	p.Helper()
	got := p.doctor.Warnings(&p.Status)
	if !slices.EqualFunc(got, texts, func(w control.Warning, text string) bool { return strings.Contains(fmt.Sprint(w), text) }) {
		p.Errorf("at %d s: warnings %q, want %q", p.Process.UptimeUS/1e6, got, texts)
	}
}

func (p *patient) wantLogged(begun, ended int) {
	p.Helper()
	if log := p.log.String(); strings.Count(log, "level=WARN") != begun || strings.Count(log, "warning ended") != ended {
		p.Errorf("want %d beginnings and %d ends in:\n%s", begun, ended, log)
	}
}

func TestOverflowIsLoggedOnceAndOutlastsPauses(t *testing.T) {
	p := admit(t)
	p.live(4, p.overflow)
	p.want()
	p.live(2, p.overflow)
	for range 5 {
		p.want(`overflow download tv download class "tv" keeps overflowing: 7 packets in 2s`)
		p.live(28, p.rest)
		p.live(2, p.overflow)
	}
	p.wantLogged(1, 0)
	p.live(32, p.rest)
	p.want()
	p.wantLogged(1, 1)
}

func TestAWarningGoesWithItsClass(t *testing.T) {
	p := admit(t)
	p.live(6, p.overflow)
	p.want("keeps overflowing")
	p.Download.Classes = []control.Class{{Name: "radio"}}
	p.want()
	p.live(2, p.rest)
	p.wantLogged(1, 1)
}

func TestRareOverflowAndOtherDropsAreNoWarning(t *testing.T) {
	p := admit(t)
	for range 10 {
		p.live(2, p.overflow)
		p.live(20, func() {
			drops := &p.Upload.Classes[0].Drops
			drops.Delay, drops.Flood, drops.Policed = drops.Delay+9, drops.Flood+9, drops.Policed+9
		})
	}
	p.wantLogged(0, 0)
}

func TestCountersFollowTheirClassThroughAReload(t *testing.T) {
	p := admit(t)
	p.Upload.Classes = []control.Class{{Name: "old", Drops: control.Drops{Overflow: 500}}, {Name: "tv"}}
	p.live(20, func() { slices.Reverse(p.Upload.Classes) })
	p.wantLogged(0, 0)
}

func TestBusyLoopOrRepeatedDeviceDropsBlameTheCPU(t *testing.T) {
	p := admit(t)
	p.Download.DeviceDrops = 1000 // one stall
	p.live(20, func() { p.Upload.BusyUS += 1_700_000 })
	p.want()
	p.live(4, func() { p.Upload.BusyUS, p.Download.DeviceDrops = p.Upload.BusyUS+1_900_000, p.Download.DeviceDrops+40 })
	p.want("on upload: the packet loop is busy 95%", "on download: the kernel dropped 40 packets")
}

func TestEachFullTableIsNamed(t *testing.T) {
	p := admit(t)
	p.Upload.Tables = []control.Table{
		{Name: "flows", Used: 995, Limit: 1000}, {Name: "watched", Used: 900, Limit: 1000},
		{Name: "hosts", Class: "tv", Used: 8, Limit: 8}, {Name: "calls"},
	}
	p.live(2, p.rest)
	p.want("flows table of upload is full (995 of 1000): the idlest", `hosts table of upload class "tv" is full`)
}

func TestRefusedCallsAreCounted(t *testing.T) {
	p := admit(t)
	p.Upload.Classes[0].Calls, p.Upload.Classes[0].CallsRefused = 5, 2
	p.live(4, p.rest)
	p.want("no room for 2 of its 7 calls")
}

func TestUnmatchedRuleShowsAfterTrafficAndIsLoggedLater(t *testing.T) {
	p := admit(t)
	p.Upload.Classes[0].Rules = []control.Rule{{Text: "port 1"}, {Text: "port 2"}}
	p.Download.Classes[0].Rules = []control.Rule{{Text: "port 1", Matched: true}, {Text: "port 2"}}
	p.live(3600, p.rest)
	p.live(6, p.upload)
	p.want()
	p.live(2, p.upload)
	p.live(598, p.rest)
	p.want(`rule "port 2" of class "tv" has never matched`)
	p.wantLogged(0, 0)
	p.live(60, p.upload)
	p.wantLogged(1, 0)

	p.Upload.Classes[0].Rules, p.Download.Classes[0].Rules = []control.Rule{{Text: "port 3"}}, nil
	p.live(2, p.upload)
	p.want()
	p.wantLogged(1, 1)
}

func TestTrafficOfTheOtherDirectionSaysNothingOfARule(t *testing.T) {
	p := admit(t)
	p.Download.Classes[0].Rules = []control.Rule{{Text: "port 1"}}
	p.live(60, p.upload)
	p.want()
}

func TestManyUnmatchedRulesAreSummedUp(t *testing.T) {
	p := admit(t)
	for port := range 100 {
		p.Upload.Classes[0].Rules = append(p.Upload.Classes[0].Rules, control.Rule{Text: fmt.Sprint("port ", port)})
	}
	p.live(8, p.upload)
	p.want(append(slices.Repeat([]string{"never matched"}, 9), "90 more")...)
}
