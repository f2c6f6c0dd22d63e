package tun

const (
	// expressEvery is how many bulk packets may be read between two looks at the express queue.
	expressEvery = 32
	// handoverReads is for how long the queue that a flow has left goes first.
	handoverReads = 128
)

// turns says which queue to try first. A look at an empty one costs a system
// call, and a flow that changes queue must not overtake itself.
type turns struct {
	untilExpress int
	// For so many reads more, the queue that a flow has left goes first.
	handover, left int
}

func (t *turns) next() (queue int) {
	if t.handover > 0 {
		t.handover--
		return t.left
	}
	if t.untilExpress--; t.untilExpress > 0 {
		return bulkQueue
	}
	t.untilExpress = expressEvery
	return expressQueue
}

func (t *turns) expressHadOne() { t.untilExpress = 0 }

func (t *turns) flowMoved(toExpress bool) {
	switch {
	case !toExpress:
		t.handover, t.left = handoverReads, expressQueue
	case t.handover == 0 || t.left == expressQueue: // a run of new calls must not starve the old ones
		t.handover, t.left = handoverReads, bulkQueue
	}
}
