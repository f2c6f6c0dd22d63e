package shaper_test

import (
	"testing"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
	"github.com/weir-shaper/weir/shaper"
)

func TestOverheadOfEachFraming(t *testing.T) {
	ethernet, atm := shaper.Overhead{Added: 38, Least: 84}, shaper.Overhead{Added: 40, Framing: shaper.ATM}
	for _, c := range []struct {
		overhead     shaper.Overhead
		length, want shaper.Bytes
	}{
		{shaper.Overhead{}, 200, 200}, {ethernet, 1500, 1538}, {ethernet, 40, 84},
		{atm, 56, 2 * 53}, {atm, 57, 3 * 53}, {shaper.Overhead{Added: 30, Framing: shaper.PTM}, 610, 650},
	} {
		if got := c.overhead.OnWire(c.length); got != c.want {
			t.Errorf("%+v: %d bytes cost %d, want %d", c.overhead, c.length, got, c.want)
		}
	}
	superPacket := packettest.Spec{Payload: make([]byte, 2*1472+1), SegmentSize: 1472}.Parsed(new(packet.Pool))
	if got := ethernet.LoadOf(superPacket); got != (shaper.Load{Packets: 3, Bytes: 2*1538 + 84}) {
		t.Errorf("the super-packet costs %+v", got)
	}
}
