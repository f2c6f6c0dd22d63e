package classify

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/packet"
)

const (
	// MaxHold is the longest that a packet waits for what decides its class.
	MaxHold = 20 * time.Millisecond
	// MaxOwnerHold takes its place while a rule needs an [Owner]: on a busy
	// machine, a short connection could else be over before that is known.
	MaxOwnerHold = 200 * time.Millisecond
	// Past either limit, the oldest group stops waiting.
	penGroups = 1024
	penBytes  = 1 << 20
)

// ticket names a group of packets in the pen. Zero names none.
type ticket uint64

// pen holds groups of packets that cannot be classified yet. It never drops:
// a group that has waited too long is released to be classified by what is known.
type pen struct {
	groups [penGroups]struct {
		packets  packet.Queue
		deadline time.Duration
	}
	// The groups after closed, up to issued, may be waiting.
	closed, issued ticket
	bytes, held    int // held counts those that are released too
	released       packet.Queue
}

// open starts a group with p.
func (pen *pen) open(deadline time.Duration, p *packet.Packet) ticket {
	if pen.issued-pen.closed == penGroups {
		pen.release(pen.closed + 1)
	}
	pen.issued++
	pen.groups[pen.issued%penGroups].deadline = deadline
	pen.push(pen.issued, p)
	return pen.issued
}

// join adds p to a group, and reports false if that is no longer waiting.
func (pen *pen) join(t ticket, p *packet.Packet) bool {
	if !pen.waiting(t) {
		return false
	}
	pen.push(t, p)
	return true
}

func (pen *pen) waiting(t ticket) bool {
	return t > pen.closed && !pen.groups[t%penGroups].packets.Empty()
}

func (pen *pen) push(t ticket, p *packet.Packet) {
	pen.groups[t%penGroups].packets.Push(p)
	pen.held++
	pen.bytes += len(p.Frame())
	for pen.bytes > penBytes {
		pen.release(pen.closed + 1)
	}
}

// release ends a group's wait.
func (pen *pen) release(t ticket) {
	for pen.waiting(t) {
		p := pen.groups[t%penGroups].packets.Pop()
		pen.bytes -= len(p.Frame())
		pen.released.Push(p)
	}
	for pen.closed < pen.issued && !pen.waiting(pen.closed+1) {
		pen.closed++
	}
}

// deadline returns when the oldest group stops waiting.
func (pen *pen) deadline() time.Duration {
	if pen.closed == pen.issued {
		return math.MaxInt64
	}
	return pen.groups[(pen.closed+1)%penGroups].deadline
}

// next returns a packet whose wait is over, or nil.
func (pen *pen) next(now time.Duration) *packet.Packet {
	if pen.released.Empty() {
		if pen.closed == pen.issued || pen.deadline() > now {
			return nil
		}
		pen.release(pen.closed + 1)
	}
	pen.held--
	return pen.released.Pop()
}
