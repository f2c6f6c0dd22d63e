package classify

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/weir-shaper/weir/packet"
)

const (
	// A conversation may use any slot of one set, which is one cache line.
	markSets, markSlots = 1 << 14, 8

	// A slot holds a hash of the key, the second of the last packet, and the DSCP.
	markTagShift    = 32
	markSecondShift = 6
	markSecondMask  = 1<<(markTagShift-markSecondShift) - 1
	markDSCPMask    = 1<<markSecondShift - 1
)

// UploadMarks carries the DSCP of each marked upload to the download's
// classifier, which may run on another thread. It takes no lock. With well over
// 60,000 marked conversations, it forgets those that have been idle longest.
type UploadMarks struct {
	seed maphash.Seed
	sets [markSets][markSlots]atomic.Uint64
	// all takes the place of sets, if it is not nil. Its slots have no tag.
	all map[packet.Flow]uint64
}

// NewUploadMarks returns an empty table.
func NewUploadMarks() *UploadMarks { return &UploadMarks{seed: maphash.MakeSeed()} }

// NewUnboundedMarks returns a table for one thread and for input that ends. It
// loses no conversation, so chance plays no part in what it tells.
func NewUnboundedMarks() *UploadMarks { return &UploadMarks{all: map[packet.Flow]uint64{}} }

func (m *UploadMarks) locate(key *packet.Flow) (set *[markSlots]atomic.Uint64, tag uint64) {
	hash := maphash.Comparable(m.seed, *key)
	return &m.sets[hash%markSets], hash>>markTagShift | 1
}

func markSecond(now time.Duration) uint64 { return uint64(now/time.Second) & markSecondMask }

// markAge is in seconds, plus one: the other thread's clock may be a moment ahead.
func markAge(now time.Duration, slot uint64) uint64 {
	return (markSecond(now) + 1 - slot>>markSecondShift) & markSecondMask
}

// record must be called from one thread only.
func (m *UploadMarks) record(now time.Duration, key *packet.Flow, dscp uint8) {
	if m.all != nil {
		m.all[*key] = markSecond(now)<<markSecondShift | uint64(dscp)
		return
	}
	set, tag := m.locate(key)
	var value uint64 // an unmarked conversation needs no slot
	if dscp != 0 {
		value = tag<<markTagShift | markSecond(now)<<markSecondShift | uint64(dscp)
	}
	var oldest int
	var oldestAge uint64
	for i := range set {
		slot := set[i].Load()
		age := markAge(now, slot)
		switch {
		case slot>>markTagShift == tag:
			if slot != value {
				set[i].Store(value)
			}
			return
		case slot == 0:
			age = markSecondMask
		}
		if age > oldestAge {
			oldest, oldestAge = i, age
		}
	}
	if value != 0 {
		set[oldest].Store(value)
	}
}

func (m *UploadMarks) lookUp(now time.Duration, key *packet.Flow) uint8 {
	if m.all != nil {
		return markIn(now, m.all[*key])
	}
	set, tag := m.locate(key)
	for i := range set {
		if slot := set[i].Load(); slot>>markTagShift == tag {
			return markIn(now, slot)
		}
	}
	return 0
}

func markIn(now time.Duration, slot uint64) uint8 {
	if markAge(now, slot) > uint64(FlowTimeout/time.Second) {
		return 0
	}
	return uint8(slot & markDSCPMask)
}
