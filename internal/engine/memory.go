package engine

import (
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// builtinMemory is what the packets of the built-in classes may take together:
// the 5 ms that delay control allows, of super-packets at 10 Gbit/s.
const builtinMemory shaper.Bytes = 7 << 20

// limitMemory adds the most that each of the user's buckets can take, so that
// those hold what was asked for, and never at the cost of the built-in ones.
func (e *Engine) limitMemory() {
	const smallestPacket = 20 // a bare IPv4 header
	most := builtinMemory
	for i, class := range e.Link.Schedule.Classes {
		if i >= len(e.Link.Builtin) || !e.Link.Builtin[i] {
			most += class.Bucket.Bytes/smallestPacket*(smallestPacket+sched.PacketMemory) + shaper.Bytes(class.Bucket.Packets+1)*packet.MaxLength
		}
	}
	e.Scheduler.LimitMemory(most, e.Link.Builtin)
}
