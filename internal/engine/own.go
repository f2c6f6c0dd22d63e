package engine

import (
	"net/netip"

	"github.com/weir-shaper/weir/packet"
)

// ownConnection is a TCP connection of the daemon itself.
type ownConnection struct {
	port, remotePort uint16
	remote           packet.Address
	waiting          packet.Queue
}

// Spare lets one TCP connection pass ahead of all classes, in place of the one
// before. The connection that renews a class's lease must not wait behind that
// class. Port 0 spares none.
func (e *Engine) Spare(localPort uint16, remote netip.AddrPort) {
	e.own.port, e.own.remote, e.own.remotePort = localPort, remote.Addr().As16(), remote.Port()
}

func (c *ownConnection) carries(flow *packet.Flow) bool {
	return flow.LocalPort == c.port && flow.RemotePort == c.remotePort && flow.Remote == c.remote && flow.Protocol == packet.TCP
}
