package route

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weir-shaper/weir/tun/claim"
)

const (
	// reclaimPatience is short, as the watcher tries again.
	reclaimPatience = 500 * time.Millisecond
	// aftermath is how long addresses and routes keep arriving after an interface
	// comes up: duplicate address detection takes up to two seconds.
	aftermath = 3 * time.Second
)

// refresh runs after each change in the namespace, and reports success.
func (s *Steering) refresh() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.steering {
		return true
	}
	before := s.steeredEntries()
	changed, err := s.repair()
	if err != nil {
		// What a step relied on may have vanished under it.
		changed, err = s.repair()
	}
	switch {
	case err != nil && (s.trouble == nil || s.trouble.Error() != err.Error()):
		s.log.Error("cannot bring the steering up to date", "error", err)
	case err == nil && len(changed) > 0:
		s.logUpdate(changed, s.steeredEntries() < before)
	}
	s.trouble = err
	return err == nil
}

// repair is reconcile for a device that may have been deleted or set down.
func (s *Steering) repair() (changed []string, err error) {
	revived, err := s.device.Revive()
	if err != nil {
		return nil, fmt.Errorf("bring back %s: %w", s.device.Name(), err)
	}
	if s.claimsLapsed = s.claimsLapsed || revived; !s.claimsLapsed {
		return s.reconcile()
	}
	// The claims went with the device, so another daemon may have the prefixes.
	lock, err := claim.Take(s.device.Index(), setupLock, reclaimPatience)
	if err != nil {
		return nil, fmt.Errorf("wait for another daemon to finish starting: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	if err := s.checkUnclaimed(); err != nil {
		return nil, err
	}
	if changed, err = s.reconcile(); err != nil {
		return nil, err
	}
	// A deleted device's state goes last: by now the new ledger keeps rp_filter loose.
	if err := Cleanup(); err != nil {
		return nil, err
	}
	s.claimsLapsed = false
	return slices.Compact(slices.Insert(changed, 0, deviceStep)), nil
}

// logUpdate gives one line to an interface that goes and comes back, though
// its routes leave and return in several steps.
func (s *Steering) logUpdate(changed []string, shrunk bool) {
	onlyFollows := !slices.ContainsFunc(changed, func(step string) bool { return step != routesStep && step != reversePathStep })
	log := (*slog.Logger).Debug
	if !onlyFollows || !shrunk && time.Since(s.lastLogged) > aftermath {
		log, s.lastLogged = (*slog.Logger).Info, time.Now()
	}
	log(s.log, "the network changed: steering brought up to date", "updated", strings.Join(changed, ", "))
}

func (s *Steering) steeredEntries() (count int) {
	for _, e := range s.mirrored {
		if e.steered() {
			count++
		}
	}
	return count
}
