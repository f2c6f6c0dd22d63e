package loop

import "time"

var origin = time.Now()

// Now reads the monotonic clock that drives every engine.
func Now() time.Duration { return time.Since(origin) }
