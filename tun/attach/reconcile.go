package attach

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
)

var (
	errAbsent = errors.New("there is no such interface yet")
	errDown   = errors.New("it is down")
)

// awaited reports whether trouble ends with a change that the kernel announces.
func awaited(trouble error) bool { return errors.Is(trouble, errAbsent) || errors.Is(trouble, errDown) }

const pppoeWarning = "PPPoE frames cross this interface unshaped; give the PPP interface instead, such as --interface ppp0"

// reconcile makes devices and hooks as they should be, and words the first
// change that it found.
func (s *Steering) reconcile() (event string, err error) {
	for _, port := range s.ports {
		mended, err := s.mendDevice(port)
		if err != nil {
			return "", err
		}
		event = cmp.Or(event, mended)
	}
	link, err := netlink.LinkByName(s.options.Interface)
	switch {
	case errors.As(err, new(netlink.LinkNotFoundError)):
		return event, cmp.Or(s.leave(), errAbsent)
	case err != nil:
		return event, err
	}
	if err := checkInterface(link); err != nil {
		return event, cmp.Or(s.leave(), err)
	}
	changed, err := s.follow(link)
	if err != nil {
		return event, err
	}
	event = cmp.Or(event, changed)
	for _, port := range s.ports {
		if port.taking == nil || !port.taking.intact() {
			event = cmp.Or(event, "a hook was removed")
			if err := s.hookInterface(port, link); err != nil {
				return event, err
			}
		}
	}
	s.warnOfBypasses(link)
	if link.Attrs().Flags&net.FlagUp == 0 {
		// The hooks are ready for its first packet. All steps of a reconnect share one log line.
		return event, errDown
	}
	return event, nil
}

func (s *Steering) mendDevice(port *Port) (event string, err error) {
	before := port.Index()
	revived, err := port.Revive()
	if err != nil {
		return "", fmt.Errorf("restore weir's device: %w", err)
	}
	if revived {
		event = "weir's device was down or gone"
	}
	if port.Index() != before && port == s.ports[0] {
		// The locks went with the device.
		s.indexLock = nil
		if _, err := s.lock("name-" + s.options.Interface); err != nil {
			return event, err
		}
	}
	if port.Index() != before || port.giving == nil || !port.giving.intact() {
		event = cmp.Or(event, "a hook was removed")
		if err := unhook(&port.giving); err != nil {
			return event, err
		}
		if port.giving, err = s.hookUp(place{port.Index(), true}, port.giver, giverName); err != nil {
			return event, err
		}
	}
	if event != "" {
		port.shared.device.Store(uint32(port.Index()))
		port.revived.Store(true)
	}
	return event, nil
}

// follow takes the link as the interface to shape.
func (s *Steering) follow(link netlink.Link) (event string, err error) {
	now := link.Attrs()
	if s.target == nil || s.target.Attrs().Index != now.Index {
		if err := s.leave(); err != nil {
			return "", err
		}
		event = "the interface appeared"
	} else if before := s.target.Attrs(); before.MTU != now.MTU {
		event = "the MTU changed"
	} else if now.Flags&^before.Flags&net.FlagUp != 0 {
		event = "the interface came up"
	}
	if s.indexLock == nil {
		// The interface may have other names.
		if s.indexLock, err = s.lock(indexLock(now.Index)); err != nil {
			return "", err
		}
	}
	s.target = link
	if s.options.ExemptLAN {
		err = s.exempt.followLAN(link)
	}
	return event, err
}

func (s *Steering) hookInterface(port *Port, link netlink.Link) error {
	if err := unhook(&port.taking); err != nil {
		return err
	}
	taker, err := port.loadTaker(s.exempt.tree, hasEthernet(link))
	if err != nil {
		return err
	}
	defer taker.Close()
	port.shared.target.Store(uint32(link.Attrs().Index))
	port.taking, err = s.hookUp(place{link.Attrs().Index, port.ingress}, taker, takerName)
	return err
}

func (s *Steering) unhookInterface() (err error) {
	for _, port := range s.ports {
		err = errors.Join(err, unhook(&port.taking))
	}
	if s.target != nil {
		removeOwnQdiscIfIdle(s.target.Attrs().Index)
	}
	return err
}

// leave lets go of an interface that is gone, renamed or no longer fit.
func (s *Steering) leave() error {
	err := s.unhookInterface()
	if s.indexLock != nil {
		err = errors.Join(err, s.indexLock.Release())
	}
	s.target, s.indexLock = nil, nil
	return err
}

func (s *Steering) warnOfBypasses(link netlink.Link) {
	pppoe := carriesPPPoE(link.Attrs().Name)
	for _, port := range s.ports {
		pppoe = pppoe || port.shared.pppoe.Load() != 0
	}
	if pppoe {
		s.journal.warnOnce(pppoeWarning)
	}
	if name, found := bypassingFlowtable(link); found {
		s.journal.warnOnce("an nftables flowtable can forward traffic past weir; delete the flowtable, or switch flow offloading off", "flowtable", name)
	}
}
