package autorate

import "time"

const (
	// A reflector is silent once it has missed so many probes, over so long.
	silentProbes, silentTime = 3, 2 * time.Second
	// A reflector votes until its last reply is so many probes old.
	votingProbes = 6

	// Delays that are spread evenly over a range turn by a fifth of it on average.
	jitterSpread = 5

	// The idle delay is lifted once the least delays of two periods in a row agree.
	learningPeriod, agreement = time.Second, 2 * time.Millisecond
	// stampError allows for timestamps in whole milliseconds, and for drift.
	stampError = 3 * time.Millisecond
	day        = 24 * time.Hour
)

// sample is one reply. Its queue is the delay beyond the idle one.
type sample struct {
	sent, delay, queue time.Duration
	// outward is the part of the queue that was in the upload, if split is set.
	outward time.Duration
	split   bool
}

// queueIn returns the queue in a direction. Without timestamps, a suspect has all of it.
func (s sample) queueIn(direction int, suspect bool) time.Duration {
	switch {
	case s.split && direction == Upload:
		return s.outward
	case s.split:
		return s.queue - s.outward
	case suspect:
		return s.queue
	}
	return 0
}

// reflector is what one host's replies have shown.
type reflector struct {
	recent  [4]sample // newest first
	replies int       // up to len(recent)
	idle    time.Duration
	jitter  jitter
	// offset is a timestamp less the time of sending, on an empty link.
	offset    time.Duration
	hasOffset bool

	period                 period
	leastBefore            time.Duration // of the period before
	lastProbe, firstMissed time.Duration
	missed                 int
}

// period gathers the least delay of a span of time.
type period struct {
	start, least time.Duration
	replies      int
	// doubted says that at some time a queue of weir's making could have stood.
	doubted bool
	// drained says that at some time such a queue was emptied.
	drained bool
}

func (r *reflector) due(now time.Duration, active bool, interval time.Duration) bool {
	switch silent := r.silent(now); {
	case r.replies == 0 && r.missed == 0:
		return true
	case active && silent, !active && !silent && r.missed > 0:
		interval = max(interval, doubtfulProbing)
	case !active:
		interval = max(interval, idleProbing)
	}
	return now-r.lastProbe > interval-activeStep/2
}

func (r *reflector) probed(now time.Duration) {
	if r.missed == 0 {
		r.firstMissed = now
	}
	r.lastProbe, r.missed = now, min(r.missed+1, silentProbes)
}

func (r *reflector) silent(now time.Duration) bool {
	return r.missed == silentProbes && now-r.firstMissed >= silentTime
}

func (r *reflector) votes(now, interval time.Duration) bool {
	last := r.recent[0]
	return r.replies > 1 && now-last.sent-last.delay <= votingProbes*interval
}

func (r *reflector) hear(reply Reply, nearCapacity bool) {
	if r.missed = 0; r.replies > 0 && reply.Sent <= r.recent[0].sent {
		return // overtaken by newer news
	}
	s := sample{sent: reply.Sent, delay: reply.Arrived - reply.Sent}
	if r.replies == 0 || s.delay < r.idle {
		r.idle = s.delay
	}
	s.queue = s.delay - r.idle
	if r.replies = min(r.replies+1, len(r.recent)); r.replies > 2 {
		r.jitter.add(turn(r.recent[1].delay, r.recent[0].delay, s.delay), nearCapacity)
	}
	if reply.Stamped {
		r.split(&s, reply.Stamp-reply.Sent)
	}
	copy(r.recent[1:], r.recent[:])
	r.recent[0] = s
	if r.period.replies == 0 {
		r.period.least = s.delay
	}
	r.period.replies, r.period.least = r.period.replies+1, min(r.period.least, s.delay)
}

func (r *reflector) allowance() time.Duration { return jitterSpread * r.jitter.usual() }

// split works out a sample's outward part. The two clocks need not agree, as
// their offset is taken afresh whenever the link is empty; a timestamp that
// does not fit the round trip is ignored.
func (r *reflector) split(s *sample, offset time.Duration) {
	outward, slack := ((offset-r.offset)%day+day+day/2)%day-day/2, stampError+r.allowance()
	if r.hasOffset && outward >= -slack && outward <= s.queue+slack {
		s.outward, s.split = min(max(outward, 0), s.queue), true
	}
	if s.queue <= time.Millisecond+r.jitter.usual() {
		r.offset, r.hasOffset = offset, true
	}
}

// queue is what the last two replies both show beyond jitter: one late reply is no queue.
func (r *reflector) queue() time.Duration {
	return min(r.recent[0].queue, r.recent[1].queue) - r.allowance()
}

func (r *reflector) queueIn(direction int, suspect bool) time.Duration {
	return min(r.recent[0].queueIn(direction, suspect), r.recent[1].queueIn(direction, suspect)) - r.allowance()
}

// queuedSpan returns the ends of the latest run of replies that met a queue, two at least.
func (r *reflector) queuedSpan(tolerated time.Duration) (first, last sample) {
	oldest := 1
	for oldest+1 < len(r.recent) && r.recent[oldest+1].queue > tolerated {
		oldest++
	}
	return r.recent[oldest], r.recent[0]
}

// learnIdleDelay lifts the idle delay to one that stands still while weir's
// traffic cannot be the cause, or through the end of a queue, as it does after a change of route.
func (r *reflector) learnIdleDelay(blameless, drained bool) {
	p := &r.period
	p.doubted, p.drained = p.doubted || !blameless, p.drained || drained
	if p.replies == 0 || r.recent[0].sent-p.start < learningPeriod {
		return
	}
	if (!p.doubted || p.drained) && (p.least-r.leastBefore).Abs() <= agreement+r.jitter.usual() {
		r.idle = min(p.least, r.leastBefore)
	}
	r.leastBefore, *p = p.least, period{start: r.recent[0].sent}
}
