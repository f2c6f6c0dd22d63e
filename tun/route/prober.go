package route

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/tun"
)

// stragglerTime is given to probes that another core is still working on.
const stragglerTime = 50 * time.Millisecond

// prober sends probes along the legs of their way.
type prober struct {
	device *tun.Device
	trap   *trap
	sent   uint32
}

// observe sends each probe and returns how it reached the trap, or nil for one
// that did not.
func (p *prober) observe(probes []probe, send func([]probe, [][]byte) error) ([]*sighting, error) {
	first := p.sent
	packets := make([][]byte, len(probes))
	for i, probe := range probes {
		var err error
		if packets[i], err = probe.encode(p.trap.token, p.sent); err != nil {
			return nil, err
		}
		p.sent++
	}
	if err := send(probes, packets); err != nil {
		return nil, err
	}
	results := make([]*sighting, len(probes))
	for _, wait := range []time.Duration{0, stragglerTime} {
		if !slices.Contains(results, nil) {
			break
		}
		time.Sleep(wait)
		seen, err := p.trap.sightings()
		if err != nil {
			return nil, err
		}
		for i := range results {
			if found, ok := seen[first+uint32(i)]; ok {
				results[i] = &found
			}
		}
	}
	return results, nil
}

// writeBack sends packets as weir does.
func (p *prober) writeBack(_ []probe, packets [][]byte) error {
	for _, packet := range packets {
		if err := p.device.Inject(packet); err != nil {
			return err
		}
	}
	return nil
}

// originate sends packets from where the traffic that they stand for starts.
func (p *prober) originate(probes []probe, packets [][]byte) error {
	arriving := map[int][][]byte{}
	for i, probe := range probes {
		switch {
		case probe.ingress == nil:
			if err := sendFromHost(probe, packets[i]); err != nil {
				return err
			}
		case !probe.hasCarrier():
			// Nothing can arrive without a carrier, as on an idle container bridge.
			arriving[p.device.Index()] = append(arriving[p.device.Index()], packets[i])
		default:
			arriving[probe.ingress.Index] = append(arriving[probe.ingress.Index], packets[i])
		}
	}
	for _, link := range slices.Sorted(maps.Keys(arriving)) {
		if err := p.arriveOn(link, arriving[link]); err != nil {
			return err
		}
	}
	return nil
}

func sendFromHost(p probe, packet []byte) error {
	socket, err := unix.Socket(familyOf(p.destination), unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return fmt.Errorf("open a raw socket (weir needs CAP_NET_RAW): %w", err)
	}
	defer unix.Close(socket)
	// Binding lets the user's rules see the source.
	if err := unix.Bind(socket, socketAddress(p.source)); err != nil {
		return fmt.Errorf("send from %s: %w", p.source, err)
	}
	_ = unix.Sendto(socket, packet, 0, socketAddress(p.destination)) // the trap drops it, if nothing else does
	return nil
}

func socketAddress(address netip.Addr) unix.Sockaddr {
	if address.Is4() {
		return &unix.SockaddrInet4{Addr: address.As4()}
	}
	return &unix.SockaddrInet6{Addr: address.As16()}
}

// arriveOn makes packets appear to arrive on an interface, by a redirect on
// weir's own device.
func (p *prober) arriveOn(link int, packets [][]byte) error {
	if link == p.device.Index() {
		return p.writeBack(nil, packets)
	}
	ingress := &netlink.Ingress{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: p.device.Index(), Parent: netlink.HANDLE_INGRESS}}
	if err := netlink.QdiscAdd(ingress); err != nil {
		return fmt.Errorf("add an ingress qdisc (module sch_ingress): %w", err)
	}
	redirect := netlink.NewMirredAction(link)
	redirect.MirredAction = netlink.TCA_INGRESS_REDIR
	err := netlink.FilterAdd(&netlink.U32{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: p.device.Index(), Parent: netlink.HANDLE_MIN_INGRESS, Priority: 1, Protocol: unix.ETH_P_ALL},
		Actions:     []netlink.Action{redirect},
	})
	if err != nil {
		err = fmt.Errorf("add a redirect (modules cls_u32 and act_mirred): %w", err)
	} else {
		err = p.writeBack(nil, packets)
	}
	return errors.Join(err, netlink.QdiscDel(ingress))
}
