package autorate

import "time"

// A mean of turns is over the last mostTurns, and counts as over fewestTurns from the start.
const fewestTurns, mostTurns = 16, 64

// jitter is how much a delay varies by itself. The bursts of a link that is
// nearly full look the same, but are a queue, so they cannot raise it.
type jitter struct{ always, withRoom meanTurn }

func (j *jitter) add(turn time.Duration, nearCapacity bool) {
	if j.always.add(turn); !nearCapacity {
		j.withRoom.add(turn)
	}
}

func (j *jitter) usual() time.Duration { return min(j.always.mean, j.withRoom.mean) }

type meanTurn struct {
	mean  time.Duration
	turns int
}

// add takes a turn for no more than a few times the usual, as a queue's peak is one too.
func (m *meanTurn) add(turn time.Duration) {
	m.turns = min(m.turns+1, mostTurns)
	m.mean += (min(turn, 4*m.mean+2*time.Millisecond) - m.mean) / time.Duration(max(m.turns, fewestTurns))
}

// turn returns how far three delays go one way and then back. Jitter does that
// all the time, while a queue grows or drains.
func turn(a, b, c time.Duration) time.Duration {
	if (b > a) == (c > b) {
		return 0
	}
	return min((b - a).Abs(), (c - b).Abs())
}
