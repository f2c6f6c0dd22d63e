package config

import (
	"fmt"

	"github.com/weir-shaper/weir/internal/plain"
)

// Error is a fault in the file or the flags.
type Error struct {
	Where   string // "file:line", a file, a flag, or empty
	Message string // the cause, then the fix
}

func (e *Error) Error() string {
	if e.Where == "" {
		return e.Message
	}
	return e.Where + ": " + e.Message
}

// position is where a value was written.
type position struct {
	source string // a file or a flag
	line   int    // 0 for a flag or a whole file
}

func (p position) errorf(format string, args ...any) error {
	where := p.source
	if p.line > 0 {
		where = fmt.Sprintf("%s:%d", p.source, p.line)
	}
	return &Error{Where: plain.Text(where), Message: plain.Text(fmt.Sprintf(format, args...))}
}

// quote makes the user's text safe and short enough for a one-line message.
func quote(text string) string { return fmt.Sprintf("%.70q", text) }
