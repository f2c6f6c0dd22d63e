package shaper

import (
	"encoding/binary"

	"github.com/weir-shaper/weir/packet"
)

const (
	callerBits  = 8
	callerSlots = 1 << callerBits
)

// caller stands for the local host of a call. Hosts may share one, which matters
// only while one of them floods.
type caller uint8

func callerOf(host *packet.Address) caller {
	const goldenRatio = 0x9e3779b97f4a7c15 // Fibonacci hashing keeps neighbours apart
	high, low := binary.BigEndian.Uint64(host[:]), binary.BigEndian.Uint64(host[8:])
	return caller((high*goldenRatio + low) * goldenRatio >> (64 - callerBits))
}
