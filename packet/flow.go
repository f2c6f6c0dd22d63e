package packet

// Flow is the 5-tuple of a conversation, from the local side's point of view.
// It has no padding and no pointer, so it hashes as one run of bytes.
type Flow struct {
	Local, Remote         Address
	LocalPort, RemotePort uint16
	Protocol              uint8
	HasPorts              bool
}
