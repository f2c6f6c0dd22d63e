// Package owner finds the program that has a flow's socket.
//
// The kernel's socket diagnostics lead from a flow to a socket (diag.go), here
// or in a container (place.go). Hooks have noted who made a new socket
// (hooks.go); for any other, /proc tells who holds it (holders.go).
package owner

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

const (
	// mostRemembered bounds each of a finder's maps.
	mostRemembered = 1 << 14
	// youth is how long a socket is taken to be with the process that made it.
	youth = time.Second
	// briefConnection is how long an accepted connection counts as its listener's.
	briefConnection = 50 * time.Millisecond
)

// Finder finds owners. It blocks, and is not safe for concurrent use.
type Finder struct {
	watch     *Watch // may be nil
	diag      diagSocket
	places    places
	holders   holders
	known     map[uint64]*classify.Owner // by the socket's cookie
	firstSeen map[uint64]time.Time       // likewise
}

// NewFinder returns a finder for flows through the named interface. It needs no
// privilege, but knows only the open sockets of this network namespace, and
// only the names of processes that it may look into.
func NewFinder(device func() string) *Finder {
	return &Finder{places: places{device: device}, holders: newHolders()}
}

// NewFinder returns a finder that also knows containers and closed sockets.
func (w *Watch) NewFinder(device func() string) *Finder {
	f := NewFinder(device)
	f.watch, f.places.containers, f.holders.slice = w, true, classify.MaxOwnerHold/4
	return f
}

// Close frees the finder's socket.
func (f *Finder) Close() { f.diag.close() }

// Find returns the owner of a flow whose local side is as before translation,
// or nil; and whether asking again would be of no use.
func (f *Finder) Find(flow *packet.Flow) (owner *classify.Owner, settled bool) {
	if !flow.HasPorts || flow.Protocol != packet.TCP && flow.Protocol != packet.UDP {
		return nil, true
	}
	at := f.places.of(flow.Local.Addr())
	switch {
	case at.here:
		return f.findWith(&f.diag, flow, at)
	case at.container.pid == 0:
		return nil, !at.mayBeContainer
	}
	// A socket that stayed open would keep the container's namespace alive.
	var diag diagSocket
	defer diag.close()
	if at.container.enter(diag.open) != nil {
		return nil, false
	}
	return f.findWith(&diag, flow, at)
}

func (f *Finder) findWith(diag *diagSocket, flow *packet.Flow, at place) (owner *classify.Owner, settled bool) {
	s, err := diag.find(flow, at.device)
	if err != nil {
		if at.here && flow.Protocol == packet.UDP {
			owner = f.lastSender(flow.LocalPort)
		}
		return owner, false
	}
	// A UDP port may pass to another program without a sign in the packets.
	if flow.Protocol == packet.UDP || s.listens {
		return f.ownerOf(s, at), false
	}
	var listeners *classify.Owner
	unconnected := *flow
	unconnected.RemotePort = 0
	if listener, err := diag.find(&unconnected, at.device); err == nil {
		if listeners = f.ownerOf(listener, at); !f.hasLasted(s) {
			return listeners, false
		}
	}
	if owner = f.ownerOf(s, at); owner != nil && owner.PID != 0 {
		return owner, true
	}
	return cmp.Or(listeners, owner), false
}

// hasLasted reports whether it is worth a search to learn who accepted a connection.
func (f *Finder) hasLasted(s socket) bool {
	since, seen := f.firstSeen[s.cookie]
	if !seen {
		remember(&f.firstSeen, s.cookie, time.Now())
	}
	return seen && time.Since(since) > briefConnection
}

func (f *Finder) ownerOf(s socket, at place) *classify.Owner {
	if owner := f.known[s.cookie]; owner != nil {
		return owner
	}
	made, noted := f.watch.makerOf(s.cookie)
	var owner *classify.Owner
	// Process 1 makes sockets to hand them on.
	if noted && !s.listens && made.PID != 1 && made.isYoung() {
		owner = readProcess(int(made.PID))
	}
	if owner == nil && s.inode != 0 {
		pid, searched := f.holders.find(s.inode, at.container.namespace)
		if !searched && (!noted || s.listens) {
			return nil
		}
		owner = readProcess(pid)
	}
	switch {
	case owner == nil && noted:
		owner = f.watch.describe(made)
	case owner == nil && s.inode == 0:
		return nil
	case owner == nil:
		owner = &classify.Owner{UID: s.uid, Cgroup: f.watch.cgroupPath(s.cgroup)}
	case s.inode == 0:
		owner.UID = made.UID
	default:
		owner.UID = s.uid
	}
	remember(&f.known, s.cookie, owner)
	return owner
}

// lastSender returns the owner of the last UDP socket that sent from a port, or nil.
func (f *Finder) lastSender(port uint16) *classify.Owner {
	made, noted := f.watch.senderFrom(port)
	if !noted {
		return nil
	}
	return f.ownerOf(socket{cookie: made.Cookie}, place{})
}

// remember adds to a map, which starts afresh when it is full.
func remember[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil || len(*m) >= mostRemembered {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (m *maker) isYoung() bool {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // the clock of bpf_ktime_get_ns
	return time.Duration(now.Nano()-int64(m.At)) < youth
}
