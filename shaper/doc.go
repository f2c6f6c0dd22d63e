// Package shaper has the parts of a leaky bucket: a [Leak] says when the next
// packet may leave, and a [FIFO] holds those that wait.
//
// Nothing here reads a clock. Every time is a [time.Duration] since an origin
// of the caller's choice, not negative, and never less than in the call before.
// Nothing is safe for concurrent use.
package shaper
