package daemon

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/tun/attach"
	"github.com/weir-shaper/weir/tun/claim"
	"github.com/weir-shaper/weir/tun/route"
)

// steering leads traffic into devices.
type steering interface {
	Start() error
	// Trouble returns why traffic is not being shaped, or nil.
	Trouble() error
	// Stop ends the flow into the devices; what is written back still leaves.
	Stop() error
	Close() error
}

// wayIn is a steering with the lanes that its devices feed.
type wayIn struct {
	steering
	// name stays, and is no other daemon's in the namespace.
	name string
	// crossed names the interface that all traffic crosses. A device that is made again may change its name.
	crossed func() string
	lanes   []*lane
}

// summary is one line for the service manager.
func (w *wayIn) summary() string { return "on " + w.crossed() }

func openWayIn(cfg *config.Config, log *slog.Logger) (*wayIn, error) {
	claim.AwaitLeavers(longestStop)
	if cfg.Interface != "" {
		return openInterface(cfg, log)
	}
	routes, err := route.Open(cfg.Routes, log)
	if err != nil {
		return nil, err
	}
	guarded := &guardedRoutes{Steering: routes, log: log}
	upload := &lane{shaped: true, device: routes.Device(), beat: guarded.beat, noteRate: func(float64) {}}
	return &wayIn{guarded, strings.Replace(cfg.Routes[0].String(), "/", "_", 1), routes.Device().Name, []*lane{upload}}, nil
}

func openInterface(cfg *config.Config, log *slog.Logger) (*wayIn, error) {
	options := attach.Options{
		Interface: cfg.Interface, Exempt: cfg.Exempt, ExemptLAN: cfg.ExemptLAN, Clsact: cfg.Clsact,
		Upload: directionOf(cfg.Upload), Download: directionOf(cfg.Download),
	}
	if cfg.Upload == nil && readsUploadMarks(cfg.Download) {
		options.Upload = &attach.Direction{MarkedOnly: true}
	}
	attached, err := attach.Open(options, log)
	if err != nil {
		return nil, err
	}
	way := &wayIn{steering: attached, name: cfg.Interface, crossed: func() string { return cfg.Interface }}
	add := func(port *attach.Port, link *config.Link, download bool) {
		if port != nil {
			way.lanes = append(way.lanes, &lane{
				download: download, shaped: link != nil, device: port, beat: port.Renew, closeGate: port.CloseGate,
				noteRate: port.SetRate, behindNAT: true,
			})
		}
	}
	add(attached.Upload, cfg.Upload, false)
	add(attached.Download, cfg.Download, true)
	return way, nil
}

func directionOf(link *config.Link) *attach.Direction {
	if link == nil {
		return nil
	}
	return &attach.Direction{BitsPerSecond: link.Schedule.Rate.PerSecond()}
}

// Cleanup removes what killed daemons left in this network namespace.
func Cleanup() error { return errors.Join(attach.Cleanup(), route.Cleanup()) }
