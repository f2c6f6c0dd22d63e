package shaper

import "github.com/weir-shaper/weir/packet"

// MaxHosts is how many hosts have a leaky bucket of their own at one time.
// Further ones share a single bucket.
const MaxHosts = 1 << 21

// PerHost describes a leaky bucket for each address.
type PerHost struct {
	Remote bool // the hosts are the remote ones, not the local
	// Addresses that agree in so many leading bits are one host.
	Prefix4, Prefix6 int
	Rate             Rate
	Bucket           Size
	Burst            Size // saved credit, in the unit of Rate
}

func (h *PerHost) hostOf(flow *packet.Flow) packet.Address {
	if h.Remote {
		return flow.Remote.Masked(h.Prefix4, h.Prefix6)
	}
	return flow.Local.Masked(h.Prefix4, h.Prefix6)
}
