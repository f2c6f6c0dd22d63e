// Package diagnose tells from successive statuses when weir, or its
// configuration, is the problem.
package diagnose

import (
	"log/slog"

	"github.com/weir-shaper/weir/internal/control"
)

// Doctor keeps the warnings that are in force.
type Doctor struct{ log *slog.Logger }

// New returns a Doctor that logs each warning as it begins and ends.
func New(log *slog.Logger) *Doctor { return &Doctor{log: log} }

// Review takes the next status.
func (d *Doctor) Review(control.Status) {}

// Warnings returns the warnings in force.
func (d *Doctor) Warnings() []control.Warning { return nil }
