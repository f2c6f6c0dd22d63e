package tun

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// Read returns the next packet, which the caller then owns, or nil when none
// is waiting. It never blocks.
func (d *Device) Read(pool *packet.Pool) (*packet.Packet, error) {
	frame := pool.Landing()
	n, errno := d.transfer(unix.SYS_READ, frame)
	switch {
	case errno == unix.EAGAIN:
		return nil, nil
	case errno != 0:
		return nil, errno
	}
	linkLength := min(d.options.LinkHeader, n-packet.Headroom)
	offload := (*virtioHeader)(frame).offload(linkLength)
	p := pool.Landed(min(n, len(frame)), linkLength)
	p.Offload = offload
	return p, nil
}

// Write hands a packet back to the kernel. The caller still owns p.
func (d *Device) Write(p *packet.Packet) error {
	if d.options.LinkHeader == 0 {
		// The kernel forwards the packet once more, which must not cost it a hop.
		p.AddHop()
	}
	frame := p.Frame()
	(*virtioHeader)(frame).describe(p)
	if _, errno := d.transfer(unix.SYS_WRITE, frame); errno != 0 {
		return errno
	}
	return nil
}

// Inject hands the kernel one IP packet with finished checksums.
func (d *Device) Inject(ip []byte) error {
	_, err := unix.Write(d.fd, append(make([]byte, packet.Headroom), ip...))
	return err
}

// transfer reads or writes without telling Go's scheduler: the call cannot
// block, and the scheduler's bookkeeping would cost more than the call.
func (d *Device) transfer(call uintptr, frame []byte) (int, unix.Errno) {
	for {
		n, _, errno := unix.RawSyscall(call, uintptr(d.fd), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)))
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}
