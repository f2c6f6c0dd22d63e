package tun

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// enableOffloads asks for all the offloads that the kernel has, and reports
// whether UDP segmentation is among them.
func enableOffloads(fd int) (segmentsUDP bool, err error) {
	const (
		checksum = unix.TUN_F_CSUM
		tcp      = unix.TUN_F_TSO4 | unix.TUN_F_TSO6
		udp      = unix.TUN_F_USO4 | unix.TUN_F_USO6 // Linux 6.2
	)
	for _, offloads := range []int{checksum | tcp | udp, checksum | tcp, 0} {
		if err = unix.IoctlSetInt(fd, unix.TUNSETOFFLOAD, offloads); !errors.Is(err, unix.EINVAL) {
			return offloads&udp != 0, err
		}
	}
	return false, err
}

// virtioHeader is the struct virtio_net_hdr in front of every frame (Virtio 1.2
// section 5.1.6), in the machine's byte order.
type virtioHeader [packet.Headroom]byte

const (
	virtioFlags          = 0
	virtioGSOType        = 1
	virtioHeaderLength   = 2
	virtioGSOSize        = 4
	virtioChecksumStart  = 6
	virtioChecksumOffset = 8
)

func (v *virtioHeader) get(field int) uint16    { return binary.NativeEndian.Uint16(v[field:]) }
func (v *virtioHeader) set(field int, n uint16) { binary.NativeEndian.PutUint16(v[field:], n) }

// offload translates the header of a frame with the given link-layer header.
func (v *virtioHeader) offload(linkLength int) (o packet.Offload) {
	if v[virtioFlags]&unix.VIRTIO_NET_HDR_F_NEEDS_CSUM != 0 {
		o.ChecksumStart = v.get(virtioChecksumStart) - uint16(linkLength)
		o.ChecksumOffset = v.get(virtioChecksumOffset)
	}
	if v[virtioGSOType] != unix.VIRTIO_NET_HDR_GSO_NONE {
		o.Kind, o.SegmentSize = v[virtioGSOType], v.get(virtioGSOSize)
	}
	return o
}

// describe fills the header for p.
func (v *virtioHeader) describe(p *packet.Packet) {
	*v = virtioHeader{}
	linkLength := uint16(len(p.Link()))
	if p.Offload.ChecksumStart != 0 {
		v[virtioFlags] = unix.VIRTIO_NET_HDR_F_NEEDS_CSUM
		v.set(virtioChecksumStart, linkLength+p.Offload.ChecksumStart)
		v.set(virtioChecksumOffset, p.Offload.ChecksumOffset)
	}
	// One segment cut from a super-packet is an ordinary packet.
	if p.Offload.SegmentSize != 0 && len(p.IP())-p.HeaderLength() > int(p.Offload.SegmentSize) {
		v[virtioGSOType] = p.Offload.Kind
		v.set(virtioGSOSize, p.Offload.SegmentSize)
		v.set(virtioHeaderLength, linkLength+uint16(p.HeaderLength()))
	}
}
