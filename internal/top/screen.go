package top

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/weir-shaper/weir/internal/control"
)

// The smallest terminal on which the figures fit.
const leastWidth, leastHeight = 40, 8

// page is one of the views that the keys choose from.
type page int

const (
	overviewPage page = iota
	classesPage
	hostsPage
	flowsPage
	callsPage
	warningsPage
)

var pageNames = [...]string{"all", "classes", "hosts", "flows", "calls", "warnings"}

// screen is all that decides what is drawn.
type screen struct {
	*alphabet
	picture
	width, height int
	interval      time.Duration
	page          page
	scrolled      int // rows
	graphed       int // an index of graphs
	paused        bool
}

// pane is a heading and the rows below it.
type pane struct {
	heading string
	rows    []string
}

func (s *screen) draw() string {
	if s.width < leastWidth || s.height < leastHeight {
		return ansi.Wrap(fmt.Sprintf("weir top needs %dx%d. q quits.", leastWidth, leastHeight), s.width, "")
	}
	lines := append([]string{s.title()}, s.banner()...)
	if s.page == overviewPage {
		lines = append(lines, s.overview()...)
	} else {
		lines = append(lines, s.scrolledPane()...)
	}
	lines = append(lines, make([]string, s.height)...)[:s.height-1]
	lines = append(lines, s.footer())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, s.ellipsis)
	}
	return strings.Join(lines, "\n")
}

func (s *screen) title() string {
	state := string(s.status.State)
	if s.statusErr != nil {
		state = "NO ANSWER, figures are old"
	}
	if s.paused {
		state = "PAUSED, " + state
	}
	pace := "every " + s.interval.String()
	if span := s.survey.span.Round(time.Second); span > 2*s.interval {
		pace += fmt.Sprintf(", flows every %v", span)
	}
	left := "weir: " + s.plain(state)
	if gap := padding(left+pace, s.width); gap != "" {
		return strongStyle.Render(left) + gap + pace
	}
	return strongStyle.Render(left)
}

// notices lists what needs attention, the most urgent first.
func (s *screen) notices() (notices []string) {
	if s.statusErr != nil {
		return []string{s.plain(s.statusErr.Error())}
	}
	if left := microseconds(s.status.Reloads.RevertInUS); left > 0 {
		notices = append(notices, fmt.Sprintf(`reload reverts in %v; "weir confirm" keeps it`, left.Round(time.Second)))
	}
	if s.status.State != control.Shaping {
		notices = append(notices, s.status.Err().Error())
	}
	if refusal := s.status.Reloads.LastError; refusal != "" {
		notices = append(notices, "reload refused: "+refusal)
	}
	for _, warning := range s.status.Warnings {
		notices = append(notices, warning.Message)
	}
	for i, notice := range notices {
		notices[i] = s.plain(notice)
	}
	return notices
}

// banner is the first few notices, a line each.
func (s *screen) banner() []string {
	if s.page == warningsPage {
		return nil
	}
	notices := s.notices()
	lines := notices[:min(len(notices), max(1, s.height/12))]
	for i, notice := range lines {
		more := ""
		if hidden := len(notices) - len(lines); hidden > 0 && i == len(lines)-1 {
			more = fmt.Sprintf(" (+%d)", hidden)
		}
		lines[i] = troubleStyle.Render(ansi.Truncate("! "+notice, s.width-len(more), s.ellipsis) + more)
	}
	return lines
}

func (s *screen) warningPane() pane {
	p := pane{heading: "WARNINGS"}
	for _, notice := range s.notices() {
		p.rows = append(p.rows, strings.Split("! "+strings.ReplaceAll(ansi.Wrap(notice, s.width-2, ""), "\n", "\n  "), "\n")...)
	}
	if p.rows == nil {
		p.rows = []string{"none"}
	}
	return p
}

// bodyRows is the room between the banner and the footer.
func (s *screen) bodyRows() int { return s.height - 2 - len(s.banner()) }

// overview gives the classes what they need, up to two thirds of a screen of
// ordinary height, and shares the rest among calls, hosts and flows.
func (s *screen) overview() []string {
	const leastListRows = 2 // a heading and one more
	room := s.bodyRows()
	lines := s.lines(s.classPane(max(2*room/3, min(room, 11))-1), room)
	lists := []pane{s.hostPane(), s.flowPane()}
	if s.survey.calls.total > 0 {
		lists = slices.Insert(lists, 0, s.callPane())
	}
	room -= len(lines)
	lists = lists[:min(len(lists), room/leastListRows)]
	wanted := make([]int, len(lists))
	for i, list := range lists {
		wanted[i] = len(list.rows)
	}
	for i, rows := range shareRows(room-len(lists), wanted...) {
		lines = append(lines, s.lines(lists[i], rows+1)...)
	}
	return lines
}

// shareRows deals rows out in turn to those that still want one.
func shareRows(rows int, wanted ...int) []int {
	given := make([]int, len(wanted))
	for dealt := true; dealt; {
		dealt = false
		for i := range given {
			if rows > 0 && given[i] < wanted[i] {
				given[i]++
				rows--
				dealt = true
			}
		}
	}
	return given
}

// lines draws as much of a pane as fits in room lines.
func (s *screen) lines(p pane, room int) []string {
	heading := headingStyle.Render(ansi.Truncate(p.heading, s.width, "") + padding(p.heading, s.width))
	return append([]string{heading}, p.rows[:min(len(p.rows), room-1)]...)
}

// wholePane is what the present page scrolls through.
func (s *screen) wholePane() pane {
	switch s.page {
	case classesPage:
		return s.classPane(math.MaxInt)
	case hostsPage:
		return s.hostPane()
	case flowsPage:
		return s.flowPane()
	case callsPage:
		return s.callPane()
	case warningsPage:
		return s.warningPane()
	}
	return pane{}
}

// scrollLimit is how far a pane scrolls until its last row shows.
func (s *screen) scrollLimit(p pane) int { return max(0, len(p.rows)-(s.bodyRows()-1)) }

func (s *screen) scrolledPane() []string {
	p := s.wholePane()
	p.rows = p.rows[min(s.scrolled, s.scrollLimit(p)):]
	return s.lines(p, s.bodyRows())
}

// footer names the keys. On a narrow screen only the present page is spelled out.
func (s *screen) footer() string {
	const wide = 80
	keys := make([]string, len(pageNames))
	for i, name := range pageNames {
		keys[i] = fmt.Sprint(i + 1)
		switch {
		case page(i) == s.page:
			keys[i] = strongStyle.Render("[" + keys[i] + " " + name + "]")
		case s.width >= wide:
			keys[i] += " " + name
		}
	}
	return strings.Join(keys, " ") + "  q quit g graph p pause"
}
