// Package shaper has the parts of a traffic shaper.
//
// A [Leak] says when the next packet may leave: it is the clock of a leaky
// bucket or, with a burst, of a token bucket. A [FIFO] holds the packets that
// wait; [Hosts] does so with a queue for each host, or for each flow of each
// host. A [Policer] holds none, and only says yes or no.
//
// Nothing here reads a clock. Every time is a [time.Duration] since an origin
// of the caller's choice, not negative, and never less than in the call before.
// Nothing is safe for concurrent use.
package shaper
