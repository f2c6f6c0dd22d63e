package attach

import (
	"log/slog"
	"time"
)

// quietTrouble is how long an interface may be away, as in a reconnect, before
// that gets a log line of its own.
const quietTrouble = 5 * time.Second

// journal logs one line for each thing that happens to the interface.
type journal struct {
	log     *slog.Logger
	trouble error
	since   time.Time
	told    bool
	warned  map[string]bool
}

// start records the outcome of the first attempt, which the caller logs.
func (j *journal) start(trouble error) { j.trouble, j.told = trouble, true }

func (j *journal) record(now time.Time, event string, trouble error) {
	switch {
	case trouble == nil && event != "":
		j.log.Info("shaping", "after", event)
	case trouble == nil && j.trouble != nil:
		j.log.Info("shaping", "after", j.trouble)
	case trouble == nil:
	case j.trouble == nil:
		j.since, j.told = now, false
	case !j.told && now.Sub(j.since) >= quietTrouble:
		j.log.Warn("waiting", "cause", trouble)
		j.told = true
	}
	j.trouble = trouble
}

func (j *journal) warnOnce(message string, attributes ...any) {
	if !j.warned[message] {
		if j.warned == nil {
			j.warned = map[string]bool{}
		}
		j.warned[message] = true
		j.log.Warn(message, attributes...)
	}
}
