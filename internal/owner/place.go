package owner

import (
	"errors"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	placeLifetime = 2 * time.Second
	// A container's first process may start at any moment.
	vacancyLifetime = 100 * time.Millisecond
	// searchPause is how many times its own length a search for containers stays valid.
	searchPause = 20
)

// place is where the sockets of an address are.
type place struct {
	here           bool
	device         int // finds sockets that are bound to it, too
	mayBeContainer bool
	container      container
	expires        time.Time
}

// container is a network namespace at the far end of a veth pair, or among the [neighbours].
type container struct {
	pid       int    // of a process in it; zero for no container
	namespace string // as that process's link in /proc spells it
}

type places struct {
	device     func() string
	neighbours neighbours
	containers bool
	known      map[netip.Addr]place
}

func (p *places) of(address netip.Addr) place {
	at, now := p.known[address], time.Now()
	if now.Before(at.expires) && (at.container.pid == 0 || namespaceOf(at.container.pid) == at.container.namespace) {
		return at
	}
	at = p.locate(address)
	if at.expires = now.Add(placeLifetime); at.mayBeContainer && at.container.pid == 0 {
		// Few searches, where the far end is no container at all.
		at.expires = now.Add(max(vacancyLifetime, searchPause*time.Since(now)))
	}
	remember(&p.known, address, at)
	return at
}

func (p *places) locate(address netip.Addr) (at place) {
	route := routeTo(address)
	switch {
	case route.Type == unix.RTN_LOCAL || route.Type == unix.RTN_BROADCAST || address.IsMulticast():
		at.here = true
		if link, err := netlink.LinkByName(p.device()); err == nil {
			at.device = link.Attrs().Index
		}
	case p.containers && route.Type == unix.RTN_UNICAST && route.Gw == nil:
		if peers := peersBehind(route.LinkIndex); len(peers) > 0 {
			at.mayBeContainer, at.container = true, containerWith(address, peers)
		}
	}
	if p.containers && !at.here && at.container.pid == 0 {
		at.container = p.neighbours.with(address)
	}
	return at
}

func routeTo(address netip.Addr) netlink.Route {
	routes, err := netlink.RouteGet(address.AsSlice())
	if err != nil || len(routes) == 0 {
		return netlink.Route{}
	}
	return routes[0]
}

// peersBehind returns the ids of the namespaces that a veth, or a bridge of them, leads to.
func peersBehind(device int) (ids []int) {
	links, _ := netlink.LinkList() // an interrupted list is still of use
	for _, link := range links {
		if a := link.Attrs(); a.NetNsID >= 0 && (a.Index == device || a.MasterIndex == device) {
			ids = append(ids, a.NetNsID)
		}
	}
	return ids
}

func containerWith(address netip.Addr, peers []int) container {
	seen := map[string]bool{"": true}
	for _, pid := range newestProcessesFirst() {
		c := container{pid, namespaceOf(pid)}
		if seen[c.namespace] {
			continue
		}
		id, err := netlink.GetNetNsIdByPid(pid)
		var has bool
		if err == nil && slices.Contains(peers, id) {
			err = c.enter(func() error {
				has = routeTo(address).Type == unix.RTN_LOCAL
				return nil
			})
		}
		if seen[c.namespace] = err == nil; has {
			return c
		}
	}
	return container{}
}

// enter calls f on a thread in the container's network namespace.
func (c container) enter(f func() error) error {
	there, err := netns.GetFromPid(c.pid)
	if err != nil {
		return err
	}
	defer there.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err == nil {
			defer home.Close()
			if err = netns.Set(there); err == nil {
				err = f()
			}
			// A thread that cannot come home stays locked, and so ends.
			if lost := netns.Set(home); lost != nil {
				done <- errors.Join(err, lost)
				return
			}
		}
		runtime.UnlockOSThread()
		done <- err
	}()
	return <-done
}
