// Package sched decides which packet leaves a link next, and when.
//
// Each class is a leaky bucket with a departure clock of its own, and the link
// has one more. A class sends when its own clock is due and is charged to the
// link afterwards: waiting for another class's packet to clear the link would
// put that packet's time into its gaps. The link may therefore run into debt by
// one packet of each class. Only classes that together offer more than the
// link's rate reach that limit; then they wait, and go in order of priority.
//
// The scheduler reads no clock and sets no timer. [Scheduler.Dequeue] returns
// either a packet or the time at which to ask again, so one timer serves all
// classes, and the same code runs on a real clock or a virtual one.
package sched
