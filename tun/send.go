package tun

import (
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// Send is Write for a run of parsed packets, which [Device.Flush] ends. It
// releases p, and returns how many packets the kernel refused. The kernel's path
// is most of what a packet costs, and merged datagrams take it once.
func (d *Device) Send(pool *packet.Pool, p *packet.Packet) (refused int) {
	if !d.merger.Empty() && d.merger.Join(pool, p) {
		pool.Release(p)
		return 0
	}
	if refused = d.Flush(pool); d.merges && d.merger.Start(p) {
		return refused
	}
	return refused + d.writeAndRelease(pool, p)
}

// Flush writes what Send has kept back.
func (d *Device) Flush(pool *packet.Pool) (refused int) {
	if d.merger.Empty() {
		return 0
	}
	p := d.merger.Take()
	p.Offload.Kind = unix.VIRTIO_NET_HDR_GSO_UDP_L4
	return d.writeAndRelease(pool, p)
}

func (d *Device) writeAndRelease(pool *packet.Pool, p *packet.Packet) (refused int) {
	if err := d.Write(p); err != nil {
		d.failure, refused = err, p.Segments()
	}
	pool.Release(p)
	return refused
}

// Failure returns why the kernel last refused a packet.
func (d *Device) Failure() error { return d.failure }
