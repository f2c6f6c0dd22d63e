// Package attach steers all traffic of an interface through TAP devices, one
// for each direction, with a few BPF instructions. Routes, NAT and firewall see
// each packet once, as they would without weir.
//
// A hook on the interface takes a packet, writes in front of it what the trip
// would lose, and redirects it to the device. A hook on the device undoes that
// and redirects the packet back, with a tag that lets it pass the first hook.
// The first hook works only under a lease that the packet loop keeps renewing,
// so traffic flows unshaped whenever the loop does not run.
package attach

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/weir-shaper/weir/tun/claim"
	"github.com/weir-shaper/weir/tun/watch"
)

// Options says what to take from which interface.
type Options struct {
	Interface string
	// Upload and Download are nil for a direction that is left alone.
	Upload, Download *Direction
	// Exempt lists remote prefixes that pass; ExemptLAN adds the interface's own.
	Exempt    []netip.Prefix
	ExemptLAN bool
	// Clsact uses tc filters even where the kernel has tcx.
	Clsact bool
}

// Steering owns the devices and keeps the hooks in place.
type Steering struct {
	// Upload and Download are nil for a direction that is left alone.
	Upload, Download *Port

	options Options
	ports   []*Port
	exempt  *exemptions
	watcher *watch.Watcher
	log     *slog.Logger

	mu        sync.Mutex
	target    netlink.Link // the interface as last seen; nil while not hooked
	indexLock *claim.Lock
	journal   journal
}

func indexLock(index int) string { return fmt.Sprint("index-", index) }

// Open claims the interface, which need not exist yet, clears what a killed
// daemon left, and makes the devices. It takes no traffic, and undoes itself on
// failure.
func Open(options Options, log *slog.Logger) (*Steering, error) {
	s := &Steering{options: options, log: log}
	s.journal.log = log.With("interface", options.Interface)
	if err := s.open(); err != nil {
		_ = s.Close() // the first error is the one to tell
		return nil, err
	}
	return s, nil
}

func (s *Steering) open() (err error) {
	if s.Upload, err = s.addPort(s.options.Upload, false); err != nil {
		return err
	}
	if s.Download, err = s.addPort(s.options.Download, true); err != nil {
		return err
	}
	if _, err := s.lock("name-" + s.options.Interface); err != nil {
		return s.cannotShape(err)
	}
	if s.exempt, err = newExemptions(s.options.Exempt); err != nil {
		return err
	}
	// A kernel that cannot run the hook is found now, not when the interface appears.
	taker, err := s.ports[0].loadTaker(s.exempt.tree, true)
	if err != nil {
		return err
	}
	return errors.Join(taker.Close(), Cleanup())
}

func (s *Steering) addPort(direction *Direction, ingress bool) (*Port, error) {
	if direction == nil {
		return nil, nil
	}
	port, err := newPort(*direction, ingress)
	if err == nil {
		s.ports = append(s.ports, port)
	}
	return port, err
}

// lock keeps two daemons off one interface, where they would pass packets to
// each other for ever.
func (s *Steering) lock(name string) (*claim.Lock, error) {
	lock, err := claim.Take(s.ports[0].Index(), name, 0)
	if errors.Is(err, claim.ErrHeld) {
		err = errors.New("another weir is shaping it; stop that one first")
	}
	return lock, err
}

func (s *Steering) cannotShape(err error) error {
	return fmt.Errorf("cannot shape %s: %w", s.options.Interface, err)
}

// Start hooks the interface up, now or when it appears, and again whenever it
// or a hook has gone.
func (s *Steering) Start() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher, err = watch.Start(s.refresh, s.unannounced); err != nil {
		return fmt.Errorf("watch the interface: %w", err)
	}
	if _, err = s.reconcile(); err != nil && !awaited(err) {
		return s.cannotShape(err)
	}
	s.journal.start(err)
	return nil
}

func (s *Steering) refresh() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	event, err := s.reconcile()
	s.journal.record(time.Now(), event, err)
	return err == nil || awaited(err)
}

// unannounced looks for the end of a tcx link, and for what is still to be logged.
func (s *Steering) unannounced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	broken := func(h hook) bool { tcx, ok := h.(tcxHook); return ok && !tcx.intact() }
	return s.journal.trouble != nil && !s.journal.told || slices.ContainsFunc(s.ports, func(port *Port) bool {
		return broken(port.taking) || broken(port.giving) || port.shared.pppoe.Load() != 0 && !s.journal.warned[pppoeWarning]
	})
}

// Trouble returns why traffic is not being shaped, or nil.
func (s *Steering) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal.trouble != nil {
		return s.cannotShape(s.journal.trouble)
	}
	return nil
}

// Stop ends the flow of traffic into the devices, whether or not the loops have
// closed their gates. What is written back is still sent.
func (s *Steering) Stop() error {
	if s.watcher != nil {
		s.watcher.Stop()
	}
	for _, port := range s.ports {
		port.shared.gate.Or(gateClosed)
	}
	return nil
}

// Close removes hooks and devices. The loops must have ended.
func (s *Steering) Close() error {
	err := errors.Join(s.Stop(), s.unhookInterface())
	// The first device holds the locks, so it goes last.
	for _, port := range slices.Backward(s.ports) {
		err = errors.Join(err, port.close())
	}
	if s.exempt != nil {
		err = errors.Join(err, s.exempt.tree.Close())
	}
	return err
}
