package control

import (
	"errors"
	"time"

	"github.com/weir-shaper/weir/internal/config"
)

// Reload has the daemon at path apply its file, and returns what that did. With
// a time above zero, the daemon undoes it then unless [Confirm] has followed.
func Reload(path string, revertAfter time.Duration) (string, error) {
	return ask[string](path, request{Command: reloadCommand, RevertAfter: revertAfter})
}

// Confirm has the daemon at path keep a reload that it would undo.
func Confirm(path string) (string, error) {
	return ask[string](path, request{Command: confirmCommand})
}

func outcome(done string, err error) (answer response[string]) {
	if answer.Result = done; err != nil {
		answer.Error = err.Error()
		answer.BadConfig, _ = errors.AsType[*config.Error](err)
	}
	return answer
}
