// Package diagnose tells from successive statuses when weir, or its
// configuration, is the problem. It reads no clock and touches no packet.
package diagnose

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

// Doctor keeps the warnings that are in force.
type Doctor struct {
	log      *slog.Logger
	previous control.Status
	episodes []*episode // oldest first

	mu       sync.Mutex
	warnings []symptom
}

// episode follows one symptom from when it is first seen until it has passed.
type episode struct {
	symptom
	sightings    int
	seen, raised time.Duration // uptimes
	logged       bool
}

// New returns a Doctor that logs each warning as it begins and ends.
func New(log *slog.Logger) *Doctor { return &Doctor{log: log} }

// Review takes the next status, and keeps it until the one after. One
// goroutine calls it, about every two seconds.
func (d *Doctor) Review(status control.Status) {
	now := uptime(status)
	d.record(examine(d.previous, status), now)
	d.previous = status

	var warnings []symptom
	d.episodes = slices.DeleteFunc(d.episodes, func(e *episode) bool {
		if e.passed(now) || !e.isIn(&status) {
			if e.logged {
				d.log.Info("warning ended", append(e.attributes(), "lasted", (now-e.raised).Round(time.Second))...)
			}
			return true
		}
		if e.inForce() {
			warnings = append(warnings, e.symptom)
			d.announce(e, now)
		}
		return false
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warnings = warnings
}

// Warnings returns the warnings in force, oldest first, without those about
// what a reload has taken out of the status. Any goroutine may call it.
func (d *Doctor) Warnings(status *control.Status) (warnings []control.Warning) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.warnings {
		if s.isIn(status) {
			warnings = append(warnings, control.Warning{Kind: s.kind.name, Direction: s.direction, Class: s.class, Message: s.message})
		}
	}
	return warnings
}

func (d *Doctor) record(symptoms []symptom, now time.Duration) {
	known := make(map[subject]*episode, len(d.episodes))
	for _, e := range d.episodes {
		known[e.subject] = e
	}
	for _, s := range symptoms {
		e := known[s.subject]
		if e == nil {
			e = new(episode)
			d.episodes = append(d.episodes, e)
		}
		if !e.inForce() {
			e.raised = now
		}
		e.symptom, e.seen = s, now
		if !s.inconclusive && !e.inForce() {
			e.sightings++
		}
	}
}

func (d *Doctor) announce(e *episode, now time.Duration) {
	if !e.logged && now-e.raised >= e.kind.logAfter {
		e.logged = true
		d.log.Warn(e.kind.headline, append(e.attributes(), "detail", e.message)...)
	}
}

func (e *episode) inForce() bool { return e.sightings > 0 && e.sightings >= e.kind.sightings }

func (e *episode) passed(now time.Duration) bool {
	if e.inForce() {
		return now-e.seen > e.kind.linger
	}
	return now-e.seen > min(e.kind.linger, sightingGap)
}

func uptime(status control.Status) time.Duration {
	return time.Duration(status.Process.UptimeUS) * time.Microsecond
}
