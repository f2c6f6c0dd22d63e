package tun

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/packet/table"
)

// door plays the kernel: it sends a flow's packets to the queue that it was told.
type door struct {
	favourites
	express map[udpEnds]bool
	now     time.Duration
}

func newDoor() *door {
	d := &door{express: map[udpEnds]bool{}}
	d.favourites = favourites{flows: table.New[udpEnds, favourite](maxFavourites), steer: func(ends *udpEnds, express bool) {
		if d.express[*ends] = true; !express {
			delete(d.express, *ends)
		}
	}}
	return d
}

func flowPacket(port int) []byte {
	return packettest.Spec{From: fmt.Sprint("192.0.2.1:", port)}.Bytes()
}

func (d *door) favours(ip []byte) bool {
	var ends udpEnds
	return ends.setFrom(ip) && d.express[ends]
}

// run sends each flow's packets at a rate that is a multiple of 50 a second.
func (d *door) run(length time.Duration, perSecond int, flows ...[]byte) {
	for end := d.now + length; d.now < end; d.now += 20 * time.Millisecond {
		d.tick(d.now)
		for _, ip := range flows {
			for range perSecond / 50 {
				if d.favours(ip) {
					d.count(ip)
				}
				d.propose(ip)
			}
		}
	}
}

func TestACallIsFavouredUntilItFallsSilent(t *testing.T) {
	d, call := newDoor(), flowPacket(1)
	if d.run(time.Minute, 4000, call); !d.favours(call) {
		t.Error("a video call is not favoured")
	}
	if d.run(15*time.Second, 0); len(d.express) > 0 {
		t.Error("a flow that has ended is still favoured")
	}
}

func TestAFloodLosesItsFavourAndVoiceKeepsIt(t *testing.T) {
	d, voice := newDoor(), flowPacket(1)
	d.run(time.Second, 50, voice)
	if d.run(time.Second, 6000, flowPacket(2)); d.favours(flowPacket(2)) {
		t.Error("one fast flow is favoured")
	}
	var crowd [][]byte
	for port := range 100 {
		crowd = append(crowd, flowPacket(10+port))
	}
	d.run(time.Second, 4000, crowd...)
	// 25 such flows make 100,000 packets a second.
	if d.run(20*time.Millisecond, 50, voice); !d.favours(voice) || len(d.express) > 1+25 {
		t.Errorf("%d flows are favoured; voice: %v", len(d.express), d.favours(voice))
	}
}

func TestAFlowThatIsNoLongerTakenForACallLosesItsFavour(t *testing.T) {
	d, refused := newDoor(), flowPacket(1)
	for d.run(time.Second, 50, refused); d.now < 15*time.Second; d.now += 20 * time.Millisecond {
		d.tick(d.now)
		d.count(refused)
	}
	if d.favours(refused) {
		t.Error("it is still favoured")
	}
}
