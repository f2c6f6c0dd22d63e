// Package top is the live view of a daemon.
//
// The daemon reports only counters. Two loops fetch them: one the status, from
// whose differences come the rates and delays of classes, and one the flows,
// which slows down as their number grows. Drawing is a pure function of what
// they found, the keys pressed and the terminal's size.
package top

import (
	"errors"
	"io"
	"math"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/weir-shaper/weir/internal/control"
)

const (
	// firstWait brings figures soon, however long the interval is.
	firstWait = 500 * time.Millisecond
	// surveyRest is how many times its own length a survey rests afterwards.
	// That holds its share of the time to 5%, in the daemon too.
	surveyRest = 19
	// longestRestPerFlow keeps a stall from passing for the cost of a short list.
	longestRestPerFlow = time.Millisecond
	// framesPerSecond is enough for keys to feel prompt.
	framesPerSecond = 15
)

// Options says what to watch and how to draw it.
type Options struct {
	// Socket is the daemon's; empty means the only one.
	Socket   string
	Interval time.Duration
	ASCII    bool
}

// Run shows the view on a terminal until the user quits. It fails if no daemon
// answers at first; later it waits for one to come back.
func Run(terminal io.Writer, options Options) error {
	status, err := control.FetchStatus(options.Socket)
	if err != nil {
		return err
	}
	_, err = tea.NewProgram(newModel(options, status), tea.WithOutput(terminal), tea.WithFPS(framesPerSecond)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

type model struct {
	screen
	socket string
	live   picture // goes on while the screen is paused
}

type statusFetched struct {
	status control.Status
	err    error
}

type flowsSurveyed struct {
	ledger ledger
	survey survey
	took   time.Duration
	err    error
}

func newModel(options Options, first control.Status) model {
	m := model{socket: options.Socket, live: picture{}.withStatus(first, nil)}
	m.screen = screen{alphabet: unicodeAlphabet, picture: m.live, interval: options.Interval}
	if options.ASCII {
		m.alphabet = asciiAlphabet
	}
	return m
}

func (m model) Init() tea.Cmd {
	return tea.Batch(m.fetchStatus(min(m.interval, firstWait)), m.surveyFlows(0, ledger{}))
}

func (m model) fetchStatus(wait time.Duration) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg {
		status, err := control.FetchStatus(m.socket)
		return statusFetched{status, err}
	})
}

func (m model) surveyFlows(wait time.Duration, before ledger) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg {
		start := time.Now()
		flows, err := control.FetchFlows(m.socket, control.FlowFilter{})
		if err != nil {
			return flowsSurveyed{err: err}
		}
		next, found := before.after(flows, start)
		return flowsSurveyed{ledger: next, survey: found, took: time.Since(start)}
	})
}

func (f flowsSurveyed) rest(interval time.Duration) time.Duration {
	if f.err == nil && f.survey.span == 0 {
		return min(interval, firstWait)
	}
	return max(interval, min(surveyRest*f.took, longestRestPerFlow*time.Duration(len(f.ledger.counts))))
}

func (m model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tea.KeyPressMsg:
		next = m.press(message.String())
	case statusFetched:
		m.live = m.live.withStatus(message.status, message.err)
		next = m.fetchStatus(m.interval)
	case flowsSurveyed:
		m.live.survey, m.live.surveyErr = message.survey, message.err
		next = m.surveyFlows(message.rest(m.interval), message.ledger)
	}
	if !m.paused {
		m.picture = m.live
	}
	return m, next
}

func (m model) View() tea.View {
	view := tea.NewView(m.draw())
	view.AltScreen = true
	return view
}

func (s *screen) press(key string) tea.Cmd {
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "ctrl+l":
		return tea.ClearScreen
	case "p", "space":
		s.paused = !s.paused
	case "g":
		s.graphed = (s.graphed + 1) % len(graphs)
	case "1", "2", "3", "4", "5", "6":
		s.turnTo(page(key[0] - '1'))
	case "tab", "right":
		s.turnTo(s.page + 1)
	case "shift+tab", "left":
		s.turnTo(s.page - 1)
	case "down", "j":
		s.scroll(1)
	case "up", "k":
		s.scroll(-1)
	case "pgdown":
		s.scroll(s.bodyRows() - 1)
	case "pgup":
		s.scroll(1 - s.bodyRows())
	case "home":
		s.scrolled = 0
	case "end":
		s.scroll(math.MaxInt16)
	}
	return nil
}

func (s *screen) turnTo(p page) {
	const pages = page(len(pageNames))
	s.page, s.scrolled = (p+pages)%pages, 0
}

func (s *screen) scroll(rows int) {
	limit := s.scrollLimit(s.wholePane())
	s.scrolled = max(0, min(min(s.scrolled, limit)+rows, limit))
}
