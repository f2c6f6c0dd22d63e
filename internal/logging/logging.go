// Package logging makes the daemon's logger: structured, limited in rate, and
// never in the way of the goroutine that logs.
package logging

import (
	"io"
	"log/slog"
)

// New returns a logger that writes slog's text format to w from a goroutine of
// its own. Of a message that comes too often it writes the latest, with the
// number left out as "suppressed".
//
// Call flush before the process ends. It returns soon even if w is stuck, and
// the logger stays usable.
func New(w io.Writer) (log *slog.Logger, flush func()) {
	lines, limits := &queue{w: w}, &throttle{messages: map[string]*message{}}
	return slog.New(handler{slog.NewTextHandler(lines, nil), limits}), func() {
		limits.releaseAll()
		lines.flush()
	}
}
