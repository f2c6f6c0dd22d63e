package sched

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Algorithm is a kind of policer.
type Algorithm uint8

// The algorithms, each a type in package shaper.
const (
	TokenBucket Algorithm = iota
	LeakyMeter
	FixedWindow
	SlidingLog
	SlidingCounter
)

// Per says which packets share a policer.
type Per uint8

// What a policer can be for.
const (
	PerClass Per = iota
	PerLocal
	PerRemote
	PerFlow
)

// Police describes a limit that drops before the bucket, and never delays.
type Police struct {
	Algorithm Algorithm
	Rate      shaper.Rate
	Burst     shaper.Size   // for TokenBucket and LeakyMeter, in the unit of Rate
	Window    time.Duration // for the others, which admit Rate × Window
	Slots     int           // for SlidingCounter
	Per       Per
}

// police applies a [Police] to a class's packets.
type police interface {
	// admit returns how many of p's leading segments may pass, and charges them.
	admit(now time.Duration, flow *packet.Flow, p *packet.Packet) int
}
