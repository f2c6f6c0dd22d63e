package tun

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

// Read returns the next packet, which the caller then owns, or nil when none
// is waiting. It never blocks.
func (d *Device) Read(pool *packet.Pool) (*packet.Packet, error) {
	if d.sorter == nil {
		return d.readQueue(bulkQueue, pool)
	}
	queue := d.turns.next()
	p, err := d.readQueue(queue, pool)
	if p == nil && err == nil {
		queue = queueCount - 1 - queue
		p, err = d.readQueue(queue, pool)
	}
	if p != nil && queue == expressQueue {
		d.turns.expressHadOne()
		d.favourites.count(p.IP())
	}
	return p, err
}

// Favour says that a packet is part of a call, so that its flow is spared when
// the reader cannot keep up.
func (d *Device) Favour(p *packet.Packet) {
	if d.sorter != nil {
		d.favourites.propose(p.IP())
	}
}

// Tick tells the time, at least every 100 ms.
func (d *Device) Tick(now time.Duration) {
	if d.sorter != nil {
		d.favourites.tick(now)
	}
}

func (d *Device) steer(ends *udpEnds, express bool) {
	d.sorter.set(ends, express)
	d.turns.flowMoved(express)
}

func (d *Device) readQueue(queue int, pool *packet.Pool) (*packet.Packet, error) {
	frame := pool.Landing()
	n, errno := transfer(unix.SYS_READ, d.queues[queue], frame)
	switch {
	case errno == unix.EAGAIN:
		return nil, nil
	case errno != 0:
		return nil, errno
	}
	return landed(pool, min(n, len(frame)), d.options.LinkHeader), nil
}

// landed returns the frame that has been read into the pool's landing buffer.
func landed(pool *packet.Pool, n, linkHeader int) *packet.Packet {
	linkLength := min(linkHeader, n-packet.Headroom)
	offload := (*virtioHeader)(pool.Landing()).offload(linkLength)
	p := pool.Landed(n, linkLength)
	p.Offload = offload
	return p
}

// Write hands a packet back to the kernel. The caller still owns p.
func (d *Device) Write(p *packet.Packet) error {
	if d.options.LinkHeader == 0 {
		// The kernel forwards the packet once more, which must not cost it a hop.
		p.AddHop()
	}
	frame := p.Frame()
	(*virtioHeader)(frame).describe(p)
	if _, errno := transfer(unix.SYS_WRITE, d.queues[bulkQueue], frame); errno != 0 {
		return errno
	}
	return nil
}

// Inject hands the kernel one IP packet with finished checksums.
func (d *Device) Inject(ip []byte) error {
	_, err := unix.Write(d.queues[bulkQueue], append(make([]byte, packet.Headroom), ip...))
	return err
}

// transfer reads or writes without telling Go's scheduler: the call cannot
// block, and the scheduler's bookkeeping would cost more than the call.
func transfer(call uintptr, fd int, frame []byte) (int, unix.Errno) {
	for {
		n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)))
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}
