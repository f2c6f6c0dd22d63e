// Package sched decides which packet leaves a link next, and when.
//
// Each class has a departure clock for its reserved rate, one more for its
// ceiling if it borrows, and the link has one. A packet is chosen in three steps:
//
//  1. A constant-rate class, one without ceiling or burst, sends when its own
//     clock is due and is charged to the link afterwards. Waiting for another
//     class's packet to clear the link would put that packet's time into its
//     gaps. The link may therefore run into debt by one packet of each class.
//     Only classes that together cost more than the link's rate reach that
//     limit; then they wait, and go in order of priority.
//  2. Every other class waits for the link. When that is free, the first class
//     in order of priority whose reserved clock is due sends. The time that it
//     lost waiting is made up, so it gets its rate whatever the others do.
//  3. If there is none, the link is lent for one packet to a class under its
//     ceiling: of those with the best priority, to the one that has borrowed
//     least for its rate. Lending one packet at a time is why a reservation
//     returns at once.
//
// A borrowing class with a queue for calls bends steps 2 and 3. The link's
// [shaper.Admission] keeps the calls that it admits within what other classes
// have not reserved, on average. So their packets may go ahead of a fair
// queue's reservation for a moment, and a key frame leaves at the link's speed.
// Packets of flows that are not admitted come after every other reservation.
//
// A class with a hard limit has one more clock. Until that is due the class counts
// as having nothing to send, so its other clocks save no credit meanwhile.
//
// The scheduler reads no clock and sets no timer. [Scheduler.Dequeue] returns
// either a packet or the time at which to ask again, so one timer serves all
// classes and all hosts' buckets, and the same code runs on a real clock or a
// virtual one.
package sched
