// Package route steers prefixes into a TUN device with policy routing.
//
// A rule just before the main table's sends every packet that does not come
// from the device to a private table. That table mirrors the main table within
// the prefixes, with the device as each next hop. What weir writes back skips
// the rule and is forwarded by the main table. When the device vanishes its
// routes go with it, and traffic flows unshaped until it is made again.
//
// All state is kept in the network namespace itself, under numbers derived from
// the device's index, so that leftovers are known by their missing device.
package route

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/tun"
	"github.com/weir-shaper/weir/tun/claim"
	"github.com/weir-shaper/weir/tun/watch"
)

const (
	// leastDeviceMTU is raised when a mirrored route carries larger packets.
	leastDeviceMTU = 1500
	// setupPatience is how long a start waits for another one to finish.
	setupPatience = 10 * time.Second
	setupLock     = "routes"
)

// Names of the steps of reconcile that others refer to.
const (
	deviceStep      = "device"
	reversePathStep = "rp_filter"
	routesStep      = "routes"
)

// Steering owns a device and all that leads traffic into it.
type Steering struct {
	device   *tun.Device
	prefixes []netip.Prefix
	log      *slog.Logger
	watcher  *watch.Watcher

	mu       sync.Mutex
	steering bool
	closed   bool
	trouble  error
	mirrored []entry
	// loosened maps an interface index to the rp_filter value to restore.
	loosened map[int]int
	// announced holds the interfaces, by name, whose loosening is in the log.
	announced map[string]bool
	// claimsLapsed is set from the loss of the device until all is set up again.
	claimsLapsed bool
	lastLogged   time.Time
}

// Open claims the prefixes, clears what a killed daemon left, prepares a device
// and checks that traffic would survive the trip through it. It steers nothing
// yet, and undoes itself on failure.
func Open(prefixes []netip.Prefix, log *slog.Logger) (*Steering, error) {
	device, err := tun.Create(tun.Options{MTU: leastDeviceMTU})
	if err != nil {
		return nil, err
	}
	s := &Steering{device: device, prefixes: outermost(prefixes), log: log, loosened: map[int]int{}, announced: map[string]bool{}}
	if err := s.prepare(); err != nil {
		// The cause is the one line that the user needs.
		if undone := s.Close(); undone != nil {
			log.Debug("could not undo all of a failed start", "error", undone)
		}
		return nil, err
	}
	return s, nil
}

func (s *Steering) prepare() error {
	lock, err := claim.Take(s.device.Index(), setupLock, setupPatience)
	if err != nil {
		return fmt.Errorf("wait for another daemon to finish starting: %w", err)
	}
	if err := Cleanup(); err != nil {
		return err
	}
	if err := s.checkIPv6Forwarding(); err != nil {
		return err
	}
	if err := s.checkUnclaimed(); err != nil {
		return err
	}
	if _, err := s.reconcile(); err != nil {
		return err
	}
	if err := s.checkPath(); err != nil {
		return err
	}
	if _, err := s.syncUntracked(); err != nil {
		return err
	}
	s.discardPending()
	for _, prefix := range s.prefixes {
		if !slices.ContainsFunc(s.mirrored, func(e entry) bool { return e.steered() && prefix.Overlaps(e.prefix) }) {
			s.log.Warn("the main table has no route to this prefix: it is shaped once there is one", "prefix", prefix)
		}
	}
	return lock.Release()
}

// Device returns the device that the traffic flows into.
func (s *Steering) Device() *tun.Device { return s.device }

// Start lets traffic flow into the device, and from then on follows changes to
// the host's addresses and routes.
func (s *Steering) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.watcher, err = watch.Start(s.refresh, nil); err != nil {
		return fmt.Errorf("watch the routes: %w", err)
	}
	s.steering = true
	_, err = s.reconcile()
	return err
}

// Trouble returns why traffic may not be reaching the device, or nil.
func (s *Steering) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble
}

// Stop ends the flow of traffic into the device. What is written back is still
// forwarded.
func (s *Steering) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.steering {
		return nil
	}
	s.steering = false
	_, err := s.syncRules()
	// Older kernels keep an IPv6 socket's cached route until that route goes.
	return errors.Join(err, flushTable(s.table(mirrorTable)))
}

// Close puts everything back as it was and removes the device.
func (s *Steering) Close() error {
	err := s.Stop()
	if s.watcher != nil {
		s.watcher.Stop()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	return errors.Join(err, s.device.Close(), Cleanup())
}

// reconcile makes the namespace as it should be, and names what it changed.
func (s *Steering) reconcile() (changed []string, err error) {
	network, err := readNetwork()
	if err != nil {
		return nil, err
	}
	mirrored := network.mirror(s.prefixes)
	steps := []struct {
		name string
		sync func() (bool, error)
	}{
		{deviceStep, func() (bool, error) { return s.syncDevice(mirrored) }},
		{"claims", s.syncClaims},
		{"nftables", s.syncUntracked},
		{reversePathStep, func() (bool, error) { return s.syncReversePath(network, mirrored) }},
		{routesStep, func() (bool, error) { return s.syncMirror(mirrored) }},
		{"rules", s.syncRules},
	}
	for _, step := range steps {
		did, err := step.sync()
		if err != nil {
			return nil, fmt.Errorf("set up routing through %s (%s): %w", s.device.Name(), step.name, err)
		}
		if did {
			changed = append(changed, step.name)
		}
	}
	return changed, nil
}
