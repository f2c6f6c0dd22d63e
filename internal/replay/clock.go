package replay

import "time"

const (
	// largestDisorder is how far a timestamp may step back and still be taken
	// for a packet that was written late, not for a clock that was set.
	largestDisorder = time.Second
	// longestCapture keeps the engine's arithmetic far from overflow.
	longestCapture = 100 * 365 * 24 * time.Hour
)

// clock turns a capture's timestamps into a time that never runs backwards.
type clock struct {
	origin time.Time // the first timestamp
	now    time.Duration
	// setBack is how far the capture's clock is behind since it was set.
	setBack time.Duration
}

// arrival returns when a packet with that timestamp arrives.
func (c *clock) arrival(stamp time.Time) time.Duration {
	if c.origin.IsZero() {
		c.origin = stamp
	}
	elapsed := stamp.Sub(c.origin)
	if stamp.IsZero() || elapsed.Abs() > longestCapture {
		return c.now
	}
	if earliest := c.now - largestDisorder; elapsed >= earliest {
		c.setBack = 0
	} else if elapsed+c.setBack < earliest {
		// Waiting for the clock to catch up would make one burst of all that follows.
		c.setBack = c.now - elapsed
	}
	c.now = min(max(c.now, elapsed+c.setBack), longestCapture)
	return c.now
}

// timestamp is the inverse of arrival, for a capture whose clock was not set.
func (c *clock) timestamp(at time.Duration) time.Time {
	if c.origin.IsZero() {
		return time.Unix(0, 0).Add(at)
	}
	return c.origin.Add(at)
}
