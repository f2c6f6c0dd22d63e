package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

// ethernet counts the preamble, header, checksum and gap of each frame.
var ethernet = shaper.Overhead{Added: 38, Least: 84}

var overheadNames = names[shaper.Overhead]{
	{"none", shaper.Overhead{}},
	{"ethernet", ethernet},
	{"pppoe-ethernet", shaper.Overhead{Added: 46, Least: 84}},
	{"docsis", shaper.Overhead{Added: 18, Least: 64}},
	{"pppoe-ptm", shaper.Overhead{Added: 30, Framing: shaper.PTM}},
	{"bridged-ptm", shaper.Overhead{Added: 22, Framing: shaper.PTM}},
	{"pppoe-llcsnap", shaper.Overhead{Added: 40, Framing: shaper.ATM}},
	{"pppoe-vcmux", shaper.Overhead{Added: 32, Framing: shaper.ATM}},
	{"conservative", shaper.Overhead{Added: 48, Framing: shaper.ATM}},
}

var framingNames = names[shaper.Framing]{{"none", shaper.Unframed}, {"atm", shaper.ATM}, {"ptm", shaper.PTM}}

var overheadSection = section[shaper.Overhead]{fields: []field[shaper.Overhead]{
	{
		Key{"bytes", "", "NUMBER", "Bytes that the link adds to each IP packet."},
		func(o *shaper.Overhead, v *value) error { return readOne(&o.Added, v, overheadBytesFrom(minOverhead)) },
	},
	{
		Key{"min", "", "NUMBER", "The least that a packet costs, in bytes."},
		func(o *shaper.Overhead, v *value) error { return readOne(&o.Least, v, overheadBytesFrom(0)) },
	},
	{
		Key{"framing", "", "KIND", "none (the default), atm (53 bytes for each 48 begun) or ptm (65 for each 64)."},
		func(o *shaper.Overhead, v *value) error { return readOne(&o.Framing, v, framingNames.parse) },
	},
}}

func (s *settings) readOverhead(v *value) error {
	if v.shape == tableShape {
		return overheadSection.read(s.overhead.at(v), v.qualified())
	}
	return s.overhead.read(v, parseOverhead)
}

func parseOverhead(text string) (shaper.Overhead, error) {
	overhead, err := overheadNames.parse(text)
	if err != nil {
		err = fmt.Errorf(`%w, or in the file a table such as { bytes = 42, min = 84, framing = "none" }`, err)
	}
	return overhead, err
}

func overheadBytesFrom(least shaper.Bytes) func(string) (shaper.Bytes, error) {
	return func(text string) (shaper.Bytes, error) {
		number, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(text, "B")))
		if bytes := shaper.Bytes(number); err == nil && bytes >= least && bytes <= maxOverhead {
			return bytes, nil
		}
		return 0, fmt.Errorf("is not a number of bytes from %d to %d; write it like 38", least, maxOverhead)
	}
}

func (s *settings) resolveOverhead() shaper.Overhead {
	if !s.overhead.given && s.attachTo.given {
		return ethernet
	}
	return s.overhead.value
}

// wireCost returns the millibits a second that a class's rate takes from the
// link, in IP packets of one length.
func wireCost(class sched.Class, overhead shaper.Overhead, length shaper.Bytes) float64 {
	onWire, counted := overhead.OnWire(length), length
	if class.CountPayload {
		counted -= udp4Headers
	}
	if class.Rate.InPackets() || class.RateOnWire || counted == onWire {
		return millibits(class.Rate, onWire)
	}
	return math.Ceil(class.Rate.PerSecond()*float64(onWire)/float64(counted)) * 1000
}

// largestPacket is the length of the packets that fill a class best.
func largestPacket(class sched.Class) shaper.Bytes {
	if class.CountPayload && !class.Rate.InPackets() {
		return streamPayload + udp4Headers
	}
	return fullPacket
}
