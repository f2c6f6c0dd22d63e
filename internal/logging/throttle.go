package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Each message may come burstLines times at once, and then once a linePeriod.
	burstLines = 20
	linePeriod = 5 * time.Second
	// maxMessages is how many messages have a limit of their own. Further ones share one.
	maxMessages = 256
)

// handler passes records through a throttle, which the loggers derived from it share.
type handler struct {
	slog.Handler
	throttle *throttle
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	h.throttle.offer(h.Handler, record)
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.throttle}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.throttle}
}

// throttle limits each message on its own, so that a frequent one hides no other.
type throttle struct {
	mu       sync.Mutex
	messages map[string]*message
}

// message holds back the latest record that was over the limit, so that the
// log always ends with the present state.
type message struct {
	limit  *rate.Limiter
	held   int // the latest record and those that it replaced
	latest slog.Record
	out    slog.Handler
}

func (t *throttle) offer(out slog.Handler, record slog.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.message(record.Message)
	waits := m.held > 0
	m.held, m.latest, m.out = m.held+1, record.Clone(), out
	if waits {
		return
	}
	delay := m.limit.Reserve().Delay()
	if delay == 0 {
		m.release()
		return
	}
	time.AfterFunc(delay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		m.release()
	})
}

func (t *throttle) message(text string) *message {
	if t.messages[text] == nil && len(t.messages) >= maxMessages {
		text = ""
	}
	if t.messages[text] == nil {
		t.messages[text] = &message{limit: rate.NewLimiter(rate.Every(linePeriod), burstLines)}
	}
	return t.messages[text]
}

func (t *throttle) releaseAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.messages {
		m.release()
	}
}

func (m *message) release() {
	if m.held == 0 {
		return
	}
	if m.held > 1 {
		m.latest.AddAttrs(slog.Int("suppressed", m.held-1))
	}
	_ = m.out.Handle(context.Background(), m.latest) // the queue refuses nothing
	*m = message{limit: m.limit}
}
