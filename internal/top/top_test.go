package top

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/weir-shaper/weir/internal/control"
)

var epoch = time.Unix(1000, 0)

func statusAt(second int64, classes ...control.Class) control.Status {
	return control.Status{
		State: control.Shaping, Process: control.Process{UptimeUS: second * 1e6},
		Upload: control.Link{RateBPS: 10e6, Classes: classes},
	}
}

// sent is a class with 1 Mbit/s reserved that has sent packets of 1000 bytes.
func sent(name string, packets int64) control.Class {
	return control.Class{Name: name, SentPackets: packets, SentBytes: 1000 * packets, Rate: control.Rate{BPS: 1e6}, Bucket: control.Size{Bytes: 10000}}
}

func upload(source string, bytes int64) control.Flow {
	from := netip.MustParseAddrPort(source)
	return control.Flow{
		Proto: "udp", Direction: control.Upload, Class: "default", Bytes: bytes,
		Src: from.Addr(), SrcPort: from.Port(), Dst: netip.MustParseAddr("203.0.113.2"), DstPort: 443,
	}
}

// surveyed compares two lists that are two seconds apart.
func surveyed(before, after control.Flows) flowsSurveyed {
	first, _ := ledger{}.after(before, epoch)
	_, found := first.after(after, epoch.Add(2*time.Second))
	return flowsSurveyed{survey: found}
}

func fetched(status control.Status) statusFetched { return statusFetched{status: status} }

func key(code rune) tea.Msg { return tea.KeyPressMsg{Code: code} }

func watch(first control.Status, messages ...tea.Msg) model {
	return update(newModel(Options{Interval: time.Second, ASCII: true}, first), append([]tea.Msg{tea.WindowSizeMsg{Width: 80, Height: 24}}, messages...)...)
}

func update(m model, messages ...tea.Msg) model {
	for _, message := range messages {
		next, _ := m.Update(message)
		m = next.(model)
	}
	return m
}

// wantRows looks for lines that start with the given words, in that order.
func wantRows(t *testing.T, m model, rows ...string) {
	t.Helper()
	drawn := ansi.Strip(m.draw())
	for line := range strings.Lines(drawn) {
		if len(rows) > 0 && strings.HasPrefix(strings.Join(strings.Fields(line), " ")+" ", rows[0]+" ") {
			rows = rows[1:]
		}
	}
	if len(rows) > 0 {
		t.Errorf("no row %q in\n%s", rows[0], drawn)
	}
}

func TestClassShowsTheLastIntervalAlone(t *testing.T) {
	before := sent("bulk", 9000)
	before.Delays.Counts[20], before.Delays.SumSeconds, before.DroppedPackets = 9000, 9000, 70
	after := before
	after.SentPackets, after.SentBytes, after.DroppedPackets, after.QueuedBytes = 9500, 9500e3, 100, 4000
	// 495 packets of 2 ms and 5 of 102 ms: the mean is 3 ms, and 99% are below 2^11 µs.
	after.Delays.Counts[11], after.Delays.Counts[17], after.Delays.SumSeconds = 495, 5, 9001.5
	wantRows(t, watch(statusAt(10, before), fetched(statusAt(12, after))),
		"upload 2.0M of 10.0Mbit/s", "bulk 2.0M 1.0M 200% 40% ##... 3.0ms <2.0ms 15.0", "download is not shaped")
}

func TestClassInPacketsIsMeasuredInPackets(t *testing.T) {
	class := sent("paced", 50)
	class.Rate, class.Bucket, class.QueuedPackets = control.Rate{PPS: 200}, control.Size{Packets: 20}, 20
	wantRows(t, watch(statusAt(1, sent("paced", 0)), fetched(statusAt(2, class))), "paced 400k 200pps 25% 100% #####")
}

func TestReloadFollowsClassesByName(t *testing.T) {
	m := watch(statusAt(1, sent("gone", 7), sent("kept", 1000), sent("anew", 1000)),
		fetched(statusAt(2, sent("kept", 1125), sent("added", 900), sent("anew", 3))))
	wantRows(t, m, "kept 1.0M", "added -", "anew -")
}

func TestRestartLeavesAGapAndNoFalseRate(t *testing.T) {
	wantRows(t, watch(statusAt(50, sent("a", 10)), fetched(statusAt(1, sent("a", 9000)))), "a -")
	m := watch(statusAt(5, sent("a", 10)), statusFetched{err: errors.New("no daemon is listening")})
	wantRows(t, m, "weir: NO ANSWER,", "! no daemon is listening")
	m = update(m, fetched(statusAt(6, sent("a", 9000))))
	wantRows(t, m, "weir: shaping", "a -")
	wantRows(t, update(m, fetched(statusAt(7, sent("a", 9125)))), "a 1.0M")
}

func TestHistoryIsScaledToTheReservation(t *testing.T) {
	m := watch(statusAt(0, sent("a", 0)))
	for second, packets := range []int64{125, 125, 187, 188} { // all of 1 Mbit/s, none, half, a trifle
		m = update(m, fetched(statusAt(int64(second+1), sent("a", packets))))
	}
	if got, want := m.history(&m.links[0].classes[0], 6), "  # -_"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOverviewKeepsTheBusiestOfManyClasses(t *testing.T) {
	var classes []control.Class
	for i := range 40 {
		classes = append(classes, sent(fmt.Sprint("c", i), 0))
	}
	later := slices.Clone(classes)
	later[33] = sent("c33", 125)
	m := watch(statusAt(1, classes...), fetched(statusAt(2, later...)))
	wantRows(t, m, "c33 1.0M", "download", "HOSTS", "FLOWS")
	wantRows(t, update(m, key('2'), key(tea.KeyEnd), key(tea.KeyDown), key(tea.KeyUp)), "CLASS", "c19", "c39")
}

func TestHostsAndFlowsRankByPresentRateBehindNAT(t *testing.T) {
	list := func(once, up, down int64) control.Flows {
		out, in := upload("198.51.100.2:20000", up), upload("203.0.113.2:443", down)
		in.Direction, in.Dst, in.DstPort = control.Download, out.Src, out.SrcPort
		out.Local, out.LocalPort = netip.MustParseAddr("192.168.1.7"), 5000
		in.Local, in.LocalPort = out.Local, out.LocalPort
		return control.Flows{upload("192.168.1.2:1", once), out, in}
	}
	m := watch(statusAt(1), surveyed(list(9e9, 1000, 1e9), list(9e9+250, 251000, 500e3)))
	wantRows(t, m, "HOSTS (2)", "192.168.1.7 1.0M 2.0M 2", "192.168.1.2 1.0k 0 1", "FLOWS (3)",
		"192.168.1.7:5000 <- 203.0.113.2:443 2.0M", "192.168.1.7:5000 -> 203.0.113.2:443 1.0M", "192.168.1.2:1")
}

func TestFirstListOfFlowsGivesNoRates(t *testing.T) {
	_, found := ledger{}.after(control.Flows{upload("192.168.1.2:1", 9e9)}, epoch)
	wantRows(t, watch(statusAt(1), flowsSurveyed{survey: found}), "HOSTS (0)", "measuring")
}

func TestCallsInTroubleComeFirst(t *testing.T) {
	call := func(port int, loss float64, dropped, idleUS int64) control.Flow {
		f := upload(fmt.Sprint("10.0.0.1:", port), 1)
		f.IdleUS, f.Call = idleUS, &control.Call{Arriving: &control.Arriving{LossPercent: loss, JitterUS: 2000}, Added: control.Added{MeanDelayUS: 300, DroppedPackets: dropped}}
		return f
	}
	m := watch(statusAt(1), key('5'), surveyed(
		control.Flows{call(1, 0, 4, 0), call(2, 0, 0, 0), call(3, 0, 4, 0)},
		control.Flows{call(1, 0, 4, 0), call(2, 2.5, 0, 0), call(3, 0, 5, 0), call(4, 0, 0, 30e6)}))
	wantRows(t, m, "CALLS (3)", "10.0.0.1:2 -> 203.0.113.2:443 2.5% 2.0ms 300us 0 LOSS",
		"10.0.0.1:3 -> 203.0.113.2:443 0% 2.0ms 300us 5 DROPS", "10.0.0.1:1 -> 203.0.113.2:443 0% 2.0ms 300us 4 ok")
}

func TestCostlySurveysTakeATwentiethOfTheTime(t *testing.T) {
	found := surveyed(nil, nil)
	if found.took = time.Minute; found.rest(time.Second) != time.Second {
		t.Errorf("after a stall without flows it rests %v", found.rest(time.Second))
	}
	found.ledger.counts = map[flowKey]flowCounts{}
	for port := range uint16(60000) {
		found.ledger.counts[flowKey{srcPort: port}] = flowCounts{}
	}
	for took, want := range map[time.Duration]time.Duration{time.Millisecond: time.Second, time.Second: 19 * time.Second} {
		if found.took = took; found.rest(time.Second) != want {
			t.Errorf("after %v it rests %v, want %v", took, found.rest(time.Second), want)
		}
	}
}

func TestPendingRevertLeadsTheWarnings(t *testing.T) {
	status := statusAt(1)
	status.Reloads.RevertInUS = 42e6
	status.Warnings = []control.Warning{{Message: "first"}, {Message: "second"}}
	wantRows(t, watch(status), "! reload reverts in 42s;", "! first (+1)")
	wantRows(t, watch(status, key('6')), "! first", "! second")
}

func TestPauseHoldsTheFigures(t *testing.T) {
	m := watch(statusAt(1, sent("a", 0)), fetched(statusAt(2, sent("a", 125))), key('p'), fetched(statusAt(3, sent("a", 375))))
	wantRows(t, m, "weir: PAUSED,", "a 1.0M")
	wantRows(t, update(m, key('p')), "a 2.0M")
}

func TestEveryPageFitsEveryTerminalInPlainText(t *testing.T) {
	const steering = "a\x1b]0;title\a\n\u202e\u009b\xff"
	status := statusAt(1, sent(strings.Repeat("音声", 16), 0), sent(steering, 0))
	status.Download, status.Warnings = status.Upload, []control.Warning{{Message: strings.Repeat(steering, 20)}}
	long := upload("[2001:db8:1111:2222:3333:4444:5555:6666]:65535", 1e9)
	long.Dst, long.Class, long.Reason, long.Call = long.Src, steering, steering, &control.Call{Kind: "audio+video"}
	m := watch(status, surveyed(nil, control.Flows{long}))
	for _, m.alphabet = range []*alphabet{asciiAlphabet, unicodeAlphabet} {
		for m.width = leastWidth; m.width <= 140; m.width++ {
			m.height = leastHeight + m.width%20
			for p := range page(len(pageNames)) {
				m.page = p
				wantPlainFit(t, &m.screen)
			}
		}
	}
}

func wantPlainFit(t *testing.T, s *screen) {
	t.Helper()
	drawn := s.draw()
	lines := strings.Split(ansi.Strip(drawn), "\n")
	unfit := func(line string) bool {
		return ansi.StringWidth(line) > s.width || strings.ContainsFunc(line, func(r rune) bool { return s.alphabet == asciiAlphabet && r > unicode.MaxASCII || !unicode.IsGraphic(r) })
	}
	if len(lines) != s.height || slices.ContainsFunc(lines, unfit) || strings.Contains(drawn, "\x1b]") {
		t.Fatalf("at %dx%d: %q", s.width, s.height, drawn)
	}
	// Drawing cuts long lines, which must never cost a table a figure.
	if whole := s.wholePane(); unfit(whole.heading) || slices.ContainsFunc(whole.rows, func(row string) bool { return unfit(ansi.Strip(row)) }) {
		t.Fatalf("at width %d: %q", s.width, whole)
	}
}

func TestBlocksNeedAUTF8Locale(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		want bool
	}{
		{nil, false},
		{map[string]string{"LANG": "de_DE.UTF-8"}, true},
		{map[string]string{"LANG": "C", "LC_CTYPE": "C.utf8"}, true},
		{map[string]string{"LANG": "de_DE.UTF-8", "LC_ALL": "C"}, false},
		{map[string]string{"LANG": "de_DE.UTF-8", "TERM": "linux"}, false},
	} {
		if got := DrawsBlocks(func(name string) string { return c.env[name] }); got != c.want {
			t.Errorf("%v: got %v", c.env, got)
		}
	}
}
