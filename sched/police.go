package sched

import (
	"time"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
	"github.com/weir-shaper/weir/shaper"
)

const (
	// MaxSlots is the most slots that a sliding counter may have.
	MaxSlots = 1000
	// MaxLogEntries is the most packets that one sliding log remembers exactly.
	MaxLogEntries = shaper.MaxLogEntries
	// MaxPoliceMemory bounds the policers of one class in one direction.
	MaxPoliceMemory shaper.Bytes = 256 << 20

	// keyMemory covers a key's table entry and its policer, without log or slots.
	keyMemory    shaper.Bytes = 256
	slotMemory   shaper.Bytes = 9  // a sum, and the allocator's rounding
	smallestSize shaper.Bytes = 20 // a bare IPv4 header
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

// MaxKeys returns how many addresses or flows have a policer of their own at one
// time: as many as fit in [MaxPoliceMemory] at their largest. Further ones share
// a single policer.
func (p *Police) MaxKeys() int {
	each := keyMemory
	switch p.Algorithm {
	case SlidingLog:
		each += shaper.NewSlidingLog(p.Rate, p.Window).MaxMemory(shaper.Load{Packets: 1, Bytes: smallestSize})
	case SlidingCounter:
		each += shaper.Bytes(p.Slots+1) * slotMemory
	}
	return int(MaxPoliceMemory / each)
}

func (p *Police) newPolicer() shaper.Policer {
	switch p.Algorithm {
	case LeakyMeter:
		return shaper.NewLeakyMeter(p.Rate, p.Burst)
	case FixedWindow:
		return shaper.NewFixedWindow(p.Rate, p.Window)
	case SlidingLog:
		return shaper.NewSlidingLog(p.Rate, p.Window)
	case SlidingCounter:
		return shaper.NewSlidingCounter(p.Rate, p.Window, p.Slots)
	default:
		return shaper.NewTokenBucket(p.Rate, p.Burst)
	}
}

// police applies a [Police] to a class's packets.
type police interface {
	// admit returns how many of p's leading segments may pass, and charges them.
	admit(now time.Duration, flow *packet.Flow, p *packet.Packet) int
}

func newPolice(config *Police) police {
	if config == nil {
		return nil
	}
	shared := sharedPolice{config.newPolicer()}
	if config.Per == PerClass {
		return shared
	}
	return &keyedPolice{
		config: *config, newcomers: shared,
		keys:     table.New[packet.Flow, shaper.Policer](config.MaxKeys()),
		policers: map[*policedKey]shaper.Policer{},
	}
}

// sharedPolice has one policer for all packets.
type sharedPolice struct{ shaper.Policer }

func (s sharedPolice) admit(now time.Duration, _ *packet.Flow, p *packet.Packet) int {
	if s.Allow(now, shaper.LoadOf(p)) {
		return p.Segments()
	}
	// The last segment cannot pass, or all would have.
	passed, segment := 0, shaper.Load{Packets: 1, Bytes: shaper.Bytes(p.SegmentLength())}
	for passed < p.Segments()-1 && s.Allow(now, segment) {
		passed++
	}
	return passed
}

type policedKey = table.Entry[packet.Flow, shaper.Policer]

// keyedPolice has a policer for each address or flow.
type keyedPolice struct {
	config    Police
	newcomers sharedPolice // for those who find the table full
	keys      *table.Table[packet.Flow, shaper.Policer]
	// A policer stays with its place in the table. A key expires only when its
	// policer is as good as new, so the next key there takes it over, and memory
	// is allocated only for more keys, or a longer log, than ever before.
	policers map[*policedKey]shaper.Policer
}

func (k *keyedPolice) admit(now time.Duration, flow *packet.Flow, p *packet.Packet) int {
	key := *flow
	switch k.config.Per {
	case PerLocal:
		key = packet.Flow{Local: flow.Local}
	case PerRemote:
		key = packet.Flow{Remote: flow.Remote}
	}
	entry, fresh := k.keys.Get(now, &key)
	if entry == nil {
		return k.newcomers.admit(now, flow, p)
	}
	if fresh {
		if entry.Value = k.policers[entry]; entry.Value == nil {
			entry.Value = k.config.newPolicer()
			k.policers[entry] = entry.Value
		}
	}
	passed := sharedPolice{entry.Value}.admit(now, flow, p)
	entry.Expires = entry.Value.FreshAt() - 1
	return passed
}
