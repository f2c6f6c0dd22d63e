package attach

// What a packet carries in front of its IP header on the trip through the
// device, as offsets. An Ethernet header of no meaning comes first, because the
// kernel wants one; the real one comes last.
const (
	frameProtocol  = 12 // IPv6 or else IPv4: only from those can the kernel cut a header
	frameNumber    = 14 // the gate's count
	frameMark      = 18
	framePriority  = 22
	frameTags      = 26 // VLAN tags, outermost first: protocol as on the wire, then control word
	frameSeal      = 34
	frameEthernet  = 36 // zeros and the protocol, for an interface without such a header
	frameEtherType = frameEthernet + ethernetType
	frameLength    = frameEthernet + ethernetLength

	tagLength, maxTags = 4, 2
	// seal tells a frame that the hook made from anything else on the device.
	seal = 0x5757

	ethernetType, ethernetLength = 12, 14
)

// The kinds of control traffic. Each has its own budget, so that a flood of one
// cannot use up another's.
const (
	arp = iota
	neighbourDiscovery
	dhcp
	otherProtocol
	ownPing
	controlKinds
)
