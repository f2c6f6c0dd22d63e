package tun

import (
	"errors"
	"os"

	"github.com/songgao/water"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/packet/table"
)

// open creates the device with netlink, which can ask for virtio headers, and
// then takes over its queues with water.
func open(options Options, sorter *sorter) (*Device, error) {
	mode, deviceType := netlink.TUNTAP_MODE_TUN, water.DeviceType(water.TUN)
	if options.LinkHeader > 0 {
		mode, deviceType = netlink.TUNTAP_MODE_TAP, water.TAP
	}
	link := &netlink.Tuntap{
		LinkAttrs:  netlink.LinkAttrs{Name: NamePrefix + "%d"},
		Mode:       mode,
		Flags:      netlink.TUNTAP_VNET_HDR | netlink.TUNTAP_MULTI_QUEUE | netlink.TUNTAP_NO_PI,
		NonPersist: true,
		Queues:     1,
	}
	if err := netlink.LinkAdd(link); err != nil {
		return nil, err
	}
	bulk, err := openQueue(link.Name, deviceType)
	// The last queue takes the number of one that closes.
	if err = errors.Join(err, link.Fds[0].Close()); err != nil {
		return nil, err
	}
	d := &Device{options: options, queues: []int{bulk}, sorter: sorter}
	d.link.Store(link)
	if sorter == nil {
		return d, nil
	}
	d.favourites = favourites{flows: table.New[udpEnds, favourite](maxFavourites), steer: d.steer}
	express, err := openQueue(link.Name, deviceType)
	if err == nil {
		d.queues, err = append(d.queues, express), sorter.attachTo(bulk)
	}
	if err != nil {
		return nil, errors.Join(err, d.closeQueues())
	}
	return d, nil
}

func openQueue(device string, deviceType water.DeviceType) (fd int, err error) {
	queue, err := water.New(water.Config{
		DeviceType:             deviceType,
		PlatformSpecificParams: water.PlatformSpecificParams{Name: device, MultiQueue: true},
	})
	if err != nil {
		return 0, err
	}
	defer queue.Close()
	file, ok := queue.ReadWriteCloser.(*os.File)
	if !ok {
		return 0, errors.New("the queue has no file descriptor")
	}
	// Only a duplicate is out of Go's poller, which every packet would wake.
	if fd, err = unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return 0, err
	}
	return fd, unix.SetNonblock(fd, true)
}

func (d *Device) configure() error {
	link := d.link.Load()
	noQueue := &netlink.GenericQdisc{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: d.Index(), Parent: netlink.HANDLE_ROOT},
		QdiscType:  "noqueue",
	}
	// Without an address or multicast the device sends little of its own.
	silenced := netlink.LinkSetIP6AddrGenMode(link, noLinkLocalAddress)
	if errors.Is(silenced, unix.EAFNOSUPPORT) {
		silenced = nil
	}
	if d.options.LinkHeader > 0 {
		// Where this is read-only, a few multicast reports reach the reader.
		_ = os.WriteFile("/proc/sys/net/ipv6/conf/"+d.Name()+"/disable_ipv6", []byte("1"), 0)
		silenced = errors.Join(silenced, netlink.LinkSetARPOff(link))
	}
	segmentsUDP, offloaded := enableOffloads(d.queues[bulkQueue])
	d.merges = d.options.Merge && segmentsUDP
	return errors.Join(
		silenced,
		netlink.LinkSetMulticastOff(link),
		offloaded,
		netlink.LinkSetMTU(link, d.options.MTU),
		netlink.LinkSetTxQLen(link, ringPackets),
		netlink.QdiscReplace(noQueue),
		netlink.LinkSetUp(link),
	)
}
