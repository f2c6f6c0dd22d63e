// Package tun is the device through which packets reach weir and leave it. It
// hides virtio headers and offloads; its sub-packages steer traffic into it.
package tun

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet"
)

const (
	// NamePrefix starts the name of every device; the kernel adds a number.
	NamePrefix = "weir"
	// ringPackets is how many packets the kernel holds for the reader: 10 ms of
	// small packets at the most that one core can carry.
	ringPackets = 2048
	// noLinkLocalAddress is IN6_ADDR_GEN_MODE_NONE.
	noLinkLocalAddress = 1
)

// Options describes a device.
type Options struct {
	MTU int
	// LinkHeader is the length of what stands in front of each IP packet. With
	// zero the device is a TUN device; otherwise it is a TAP device, without
	// IPv6 or ARP of its own.
	LinkHeader int
	// Merge lets Send join UDP datagrams that follow each other into one write.
	Merge bool
}

// Device is a TUN device that lives as long as it is open. Read and Write
// belong to one goroutine.
type Device struct {
	options Options
	link    atomic.Pointer[netlink.Tuntap]
	// queues has their descriptors. Without BPF there is only the one for bulk.
	queues     []int
	sorter     *sorter
	favourites favourites
	turns      turns
	merges     bool
	merger     packet.Merger
	// failure is the last error of a write, until it is asked for.
	failure  error
	standIns packet.Pool
}

// Create makes a device and sets it up.
func Create(options Options) (*Device, error) {
	sorter, _ := newSorter(int32(options.LinkHeader)) // routes work without BPF
	d, err := create(options, sorter)
	if err != nil && sorter != nil {
		_ = sorter.close() // the first error is the one to tell
	}
	return d, err
}

func create(options Options, sorter *sorter) (*Device, error) {
	d, err := open(options, sorter)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENODEV):
		return nil, fmt.Errorf("cannot open /dev/net/tun (%w): run `modprobe tun`, or pass the device into the container", err)
	case errors.Is(err, fs.ErrPermission), err != nil && os.Geteuid() != 0:
		return nil, fmt.Errorf("not allowed to create a TUN device (%w): run weir as root", err)
	case err != nil:
		return nil, fmt.Errorf("create a TUN device (weir needs CAP_NET_ADMIN): %w", err)
	}
	if err := d.configure(); err != nil {
		return nil, errors.Join(fmt.Errorf("set up %s: %w", d.Name(), err), d.closeQueues())
	}
	return d, nil
}

// Revive sets the device up if it is down, and makes a new one, with another
// index, if it has been deleted. The descriptors stay the same, so a reader
// need not know. It reports whether anything had to be done.
func (d *Device) Revive() (changed bool, err error) {
	link, err := netlink.LinkByIndex(d.Index())
	switch {
	case errors.As(err, new(netlink.LinkNotFoundError)):
		successor, err := create(d.options, d.sorter)
		if err != nil {
			return false, err
		}
		defer successor.closeQueues() //nolint:errcheck // they live on as duplicates
		for i, queue := range successor.queues {
			if err := unix.Dup3(queue, d.queues[i], unix.O_CLOEXEC); err != nil {
				return false, err
			}
		}
		d.link.Store(successor.link.Load())
		return true, nil
	case err != nil || link.Attrs().Flags&net.FlagUp != 0:
		return false, err
	}
	return true, netlink.LinkSetUp(link)
}

// Name returns the device's interface name.
func (d *Device) Name() string { return d.link.Load().Name }

// Index returns the device's interface index.
func (d *Device) Index() int { return d.link.Load().Index }

// Descriptors returns the file descriptors to poll for packets.
func (d *Device) Descriptors() []int { return d.queues }

// Dropped returns how many packets the kernel has dropped because they were
// not read in time. A super-packet counts once.
func (d *Device) Dropped() (uint64, error) {
	link, err := netlink.LinkByIndex(d.Index())
	if err != nil {
		return 0, fmt.Errorf("read the counters of %s: %w", d.Name(), err)
	}
	return link.Attrs().Statistics.TxDropped, nil
}

// Close removes the device, and with it every route through it.
func (d *Device) Close() error {
	if d.sorter == nil {
		return d.closeQueues()
	}
	return errors.Join(d.closeQueues(), d.sorter.close())
}

func (d *Device) closeQueues() (err error) {
	for _, queue := range d.queues {
		err = errors.Join(err, unix.Close(queue))
	}
	return err
}
