package logging

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	maxQueuedBytes = 256 << 10
	flushPatience  = 500 * time.Millisecond
)

// queue is a writer that never waits. It takes one line with each Write, and
// counts those that it has no room for.
type queue struct {
	w io.Writer

	mu      sync.Mutex
	waiting []byte
	lost    int
	// drained is closed when the draining goroutine ends, and nil while none runs.
	drained chan struct{}
}

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting)+len(line) > maxQueuedBytes {
		q.lost++
	} else {
		q.waiting = append(q.waiting, line...)
	}
	if q.drained == nil {
		q.drained = make(chan struct{})
		go q.drain()
	}
	return len(line), nil
}

func (q *queue) drain() {
	for {
		lines, lost := q.take()
		if len(lines) == 0 && lost == 0 {
			return
		}
		for line := range bytes.Lines(lines) {
			_, _ = q.w.Write(line) // there is nowhere to report a broken log
		}
		if lost > 0 {
			slog.New(slog.NewTextHandler(q.w, nil)).Warn("log lines were lost, because the log's reader fell behind", "lost", lost)
		}
	}
}

// take empties the queue. If it was empty, the caller must stop draining.
func (q *queue) take() (lines []byte, lost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines, lost = q.waiting, q.lost
	q.waiting, q.lost = nil, 0
	if len(lines) == 0 && lost == 0 {
		close(q.drained)
		q.drained = nil
	}
	return lines, lost
}

func (q *queue) flush() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-time.After(flushPatience):
	}
}
