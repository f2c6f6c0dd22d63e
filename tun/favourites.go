package tun

import (
	"math"
	"time"

	"github.com/weir-shaper/weir/packet/table"
)

const (
	maxFavourites = 2048
	// A flow becomes a favourite with this packet.
	provingPackets = 3
	// Rates are judged over a window. A flow loses its place for good above
	// 5,000 packets a second, or above 110 once all together send 100,000.
	favourWindow                              = 100 * time.Millisecond
	mostOfOne, mostOfAll, mostOfOneInTheCrowd = 500, 10_000, 11
	// So many windows without a proposal end a favour; a flow that has yet to prove itself gets fewer.
	idleWindows, provingWindows = 100, 5
	sweptFavourites             = 32
)

// favourites decides which flows use the express queue: calls, as long as they
// cannot flood it themselves. It reads no clock.
type favourites struct {
	flows *table.Table[udpEnds, favourite]
	// steer moves a flow to the express queue, or back.
	steer func(ends *udpEnds, express bool)

	window  int64
	packets int // of all, in this window
	hand    uint32
	ends    udpEnds // of the packet in hand
}

type favourite struct {
	window          int64 // of its last packet in the express queue
	proposed        int64 // the window in which it was last taken for a call
	packets         int   // in that window, or since its start while it proves itself
	express, barred bool
}

// propose counts a packet of a call towards its flow's place.
func (f *favourites) propose(ip []byte) {
	if !f.ends.setFrom(ip) {
		return
	}
	entry, _ := f.flows.Get(0, &f.ends)
	if entry == nil {
		return
	}
	flow := &entry.Value
	if flow.proposed = f.window; flow.express {
		return
	}
	entry.Expires, flow.window = math.MaxInt64, f.window // until tick lets go of it
	if flow.packets++; flow.packets == provingPackets && !flow.barred {
		flow.express = true
		f.steer(&entry.Key, true)
	}
}

// count notes a packet that came through the express queue.
func (f *favourites) count(ip []byte) {
	if !f.ends.setFrom(ip) {
		return
	}
	entry := f.flows.Find(0, &f.ends)
	if f.packets++; entry == nil || !entry.Value.express {
		return
	}
	flow := &entry.Value
	if flow.window != f.window {
		flow.window, flow.packets = f.window, 0
	}
	if flow.packets++; flow.packets > mostOfOne || flow.packets > mostOfOneInTheCrowd && f.packets > mostOfAll {
		flow.express, flow.barred = false, true
		f.steer(&entry.Key, false)
	}
}

// tick tells the time, and forgets some silent flows.
func (f *favourites) tick(now time.Duration) {
	if window := int64(now / favourWindow); window != f.window {
		f.window, f.packets = window, 0
	}
	for range min(sweptFavourites, f.flows.Len()) {
		f.hand++
		entry := f.flows.At(f.hand)
		if entry == nil {
			f.hand = 0
			return
		}
		flow := &entry.Value
		if silence := f.window - flow.proposed; entry.Expires < 0 || silence <= provingWindows || flow.express && silence <= idleWindows {
			continue
		}
		if entry.Expires = -1; flow.express {
			f.steer(&entry.Key, false)
		}
	}
}
