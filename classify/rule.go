package classify

import (
	"net/netip"

	"github.com/weir-shaper/weir/classify/call"
)

// Range is an inclusive range of ports or of packet sizes.
type Range struct{ Low, High uint16 }

// Rule describes traffic. Every field that is set must fit, and a field fits
// when any of its values does. Local is the source of an upload and the
// destination of a download.
type Rule struct {
	Protocols   []uint8
	Local       []netip.Prefix
	Remote      []netip.Prefix
	LocalPorts  []Range
	RemotePorts []Range
	Ports       []Range // either port
	DSCPs       []uint8
	UploadDSCPs []uint8     // the mark on the conversation's upload, for both directions
	Calls       []call.Kind // what the packet is recognised as
	Sizes       []Range     // IP length; of one segment, for a super-packet

	// These fit only a flow whose [Owner] is known.
	Apps  []string
	Users []uint32
	Units []string // a cgroup with all below it: its path from "/", or its name at any depth
}
