package attach

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/tun"
)

// Direction describes the traffic that a port takes.
type Direction struct {
	// BitsPerSecond is the link's rate until [Port.SetRate] gives another.
	BitsPerSecond float64
	// MarkedOnly takes only the IP packets that have a DSCP.
	MarkedOnly bool
}

// Port is the device of one direction. Its methods belong to the packet loop,
// but for those that it has from [tun.Device] and that say otherwise.
type Port struct {
	*tun.Device
	direction Direction
	ingress   bool
	// tag marks a packet that weir has sent back. It is random, so that another
	// daemon on the packet's way does not take it for its own.
	tag    int32
	shared *shared
	giver  *ebpf.Program
	// revived tells the loop that a device that failed has been put right.
	revived atomic.Bool

	taking, giving hook // the steering's

	lease    lease
	expected uint32 // the gate's count, had every packet that it counted been read
}

func newPort(direction Direction, ingress bool) (*Port, error) {
	// The MTU does not matter: neither a redirect nor a write checks it. What has
	// yet to pass the firewall is not merged, so that it is counted as it came.
	device, err := tun.Create(tun.Options{MTU: 1500, LinkHeader: frameLength, Merge: !ingress})
	if err != nil {
		return nil, err
	}
	port := &Port{Device: device, direction: direction, ingress: ingress, tag: 1<<15 + rand.Int32N(math.MaxInt16)}
	if port.shared, err = newShared(); err == nil {
		port.SetRate(direction.BitsPerSecond)
		port.giver, err = port.loadGiver()
	}
	if err != nil {
		_ = port.close() // the first error is the one to tell
		return nil, err
	}
	return port, nil
}

// SetRate sizes the budgets of control traffic for the link's rate. Any goroutine may call it.
func (port *Port) SetRate(bitsPerSecond float64) {
	port.shared.controlByteTime.Store(uint32(byteTimeAt(max(bitsPerSecond*controlShare, leastControlBits))))
}

// Read returns the next packet that the hook took, or nil.
func (port *Port) Read(pool *packet.Pool) (*packet.Packet, error) {
	for {
		p, err := port.Device.Read(pool)
		if p == nil {
			return nil, port.checked(err)
		}
		frame := p.Link()
		if len(frame) < frameLength || binary.NativeEndian.Uint16(frame[frameSeal:]) != seal {
			pool.Release(p)
			continue
		}
		port.lease.heard = true
		// Packets from different processors may come out of order.
		if next := binary.NativeEndian.Uint32(frame[frameNumber:]) + 1; int32(next-port.expected) > 0 {
			port.expected = next
		}
		clear(frame[frameNumber:frameMark]) // it would keep datagrams from being merged
		protocol := binary.BigEndian.Uint16(frame[frameEtherType:])
		p.NotIP = protocol != unix.ETH_P_IP && protocol != unix.ETH_P_IPV6
		return p, nil
	}
}

// Send sends a packet on from where it was taken.
func (port *Port) Send(pool *packet.Pool, p *packet.Packet) (refused int) {
	return port.checkedWrite(port.Device.Send(pool, p))
}

// Flush ends a run of Send.
func (port *Port) Flush(pool *packet.Pool) (refused int) {
	return port.checkedWrite(port.Device.Flush(pool))
}

func (port *Port) checkedWrite(refused int) int {
	if refused > 0 {
		_ = port.checked(port.Failure())
	}
	return refused
}

// HoldUntil keeps the next packet that is written from leaving before a time,
// which may be 15 µs away at most.
func (port *Port) HoldUntil(at time.Time) { port.shared.hold.Store(uint64(onKernelClock(at))) }

// checked ends the lease at once if the device is down or gone.
func (port *Port) checked(err error) error {
	if err != nil && (errors.Is(err, unix.EIO) || errors.Is(err, unix.EBADFD)) {
		port.lease.failed = true
		port.shared.lease.Store(0)
	}
	return err
}

// Rehearse writes p with a broken seal, so that it is dropped at the last moment.
func (port *Port) Rehearse(p *packet.Packet) {
	if p.Segments() == 1 {
		p.Link()[frameSeal] ^= 1
		_ = port.Write(p) // the real write reports a broken device
		p.Link()[frameSeal] ^= 1
	}
}

// Renew lets the hook take packets for another 250 ms, unless they do not arrive.
func (port *Port) Renew() {
	if port.revived.Swap(false) {
		port.lease = lease{}
	}
	port.shared.lease.Store(uint64(port.lease.until(onKernelClock(time.Now()), port.shared.gate.Load()&^gateClosed)))
}

// CloseGate lets traffic go round the device from now on, provided that every
// packet taken so far has been read, and reports whether it does. Called when
// all of those have been written too, it loses and reorders nothing.
func (port *Port) CloseGate() bool {
	gate := port.shared.gate.Load()
	return gate&gateClosed != 0 || uint32(gate) == port.expected && port.shared.gate.CompareAndSwap(gate, gate|gateClosed)
}

func (port *Port) close() error {
	err := errors.Join(unhook(&port.giving), port.Close())
	if port.shared != nil {
		err = errors.Join(err, port.giver.Close(), port.shared.close())
	}
	return err
}

func unhook(h *hook) (err error) {
	if *h != nil {
		err = (*h).remove()
		*h = nil
	}
	return err
}
