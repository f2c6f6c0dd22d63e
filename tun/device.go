// Package tun is the device through which packets reach weir and leave it. It
// hides virtio headers and offloads; its sub-packages steer traffic into it.
package tun

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/songgao/water"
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
}

// Device is a TUN device that lives as long as it is open. Read and Write
// belong to one goroutine.
type Device struct {
	link     netlink.Link
	fd       int
	standIns packet.Pool
}

// Create makes a device and sets it up.
func Create(options Options) (*Device, error) {
	d, err := open()
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENODEV):
		return nil, fmt.Errorf("cannot open /dev/net/tun (%w): run `modprobe tun`, or pass the device into the container", err)
	case errors.Is(err, fs.ErrPermission), err != nil && os.Geteuid() != 0:
		return nil, fmt.Errorf("not allowed to create a TUN device (%w): run weir as root", err)
	case err != nil:
		return nil, fmt.Errorf("create a TUN device (weir needs CAP_NET_ADMIN): %w", err)
	}
	if err := d.configure(options); err != nil {
		return nil, errors.Join(fmt.Errorf("set up %s: %w", d.Name(), err), d.Close())
	}
	return d, nil
}

// open creates the device with netlink, which can ask for virtio headers, and
// then takes over its only queue with water.
func open() (*Device, error) {
	link := &netlink.Tuntap{
		LinkAttrs:  netlink.LinkAttrs{Name: NamePrefix + "%d"},
		Mode:       netlink.TUNTAP_MODE_TUN,
		Flags:      netlink.TUNTAP_VNET_HDR | netlink.TUNTAP_MULTI_QUEUE | netlink.TUNTAP_NO_PI,
		NonPersist: true,
		Queues:     1,
	}
	if err := netlink.LinkAdd(link); err != nil {
		return nil, err
	}
	defer link.Fds[0].Close()
	queue, err := water.New(water.Config{
		DeviceType:             water.TUN,
		PlatformSpecificParams: water.PlatformSpecificParams{Name: link.Name, MultiQueue: true},
	})
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	file, ok := queue.ReadWriteCloser.(*os.File)
	if !ok {
		return nil, errors.New("the queue has no file descriptor")
	}
	// Only a duplicate is out of Go's poller, which every packet would wake.
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &Device{link: link, fd: fd}, nil
}

func (d *Device) configure(options Options) error {
	noQueue := &netlink.GenericQdisc{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: d.Index(), Parent: netlink.HANDLE_ROOT},
		QdiscType:  "noqueue",
	}
	// Without an address or multicast the device sends nothing of its own.
	silenced := netlink.LinkSetIP6AddrGenMode(d.link, noLinkLocalAddress)
	if errors.Is(silenced, unix.EAFNOSUPPORT) {
		silenced = nil
	}
	return errors.Join(
		silenced,
		netlink.LinkSetMulticastOff(d.link),
		unix.SetNonblock(d.fd, true),
		enableOffloads(d.fd),
		netlink.LinkSetMTU(d.link, options.MTU),
		netlink.LinkSetTxQLen(d.link, ringPackets),
		netlink.QdiscReplace(noQueue),
		netlink.LinkSetUp(d.link),
	)
}

// Name returns the device's interface name.
func (d *Device) Name() string { return d.link.Attrs().Name }

// Index returns the device's interface index.
func (d *Device) Index() int { return d.link.Attrs().Index }

// Descriptor returns the file descriptor to poll for packets.
func (d *Device) Descriptor() int { return d.fd }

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
func (d *Device) Close() error { return unix.Close(d.fd) }
