package daemon

import (
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

// companion is work beside the loops, which hands them rates or labels. It does
// nothing unless the configuration asks for it. The settings' lock is held for
// each call but close; for report only as a reader.
type companion interface {
	// prepare comes before a configuration is used, at the start and at a
	// reload, and may refuse it. Another companion may still do so.
	prepare(cfg *config.Config) error
	// follow comes once the loops have a configuration that was prepared at some time.
	follow(cfg *config.Config)
	report(status *control.Status)
	// close comes before the loops end.
	close() error
}

func (d *daemon) prepare(cfg *config.Config) error {
	for _, c := range d.companions {
		if err := c.prepare(cfg); err != nil {
			return err
		}
	}
	return nil
}

func (d *daemon) follow(cfg *config.Config) {
	for _, c := range d.companions {
		c.follow(cfg)
	}
}
