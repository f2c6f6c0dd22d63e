package daemon

import (
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/weir-shaper/weir/tun/route"
)

const (
	// A loop is hung when it misses this many looks in a row. Counting looks,
	// not time, forgives a pause of the whole process.
	lookInterval, missedLooks = 200 * time.Millisecond, 5
	// lastWordsTime is how long a log that blocks may put off the exit.
	lastWordsTime = 100 * time.Millisecond
)

// guardedRoutes ends the process when its loop hangs. Routes have no lease, and
// fail open only by losing their device.
type guardedRoutes struct {
	*route.Steering
	log      *slog.Logger
	beaten   atomic.Bool
	standing atomic.Bool
}

func (g *guardedRoutes) beat() { g.beaten.Store(true) }

func (g *guardedRoutes) Start() error {
	g.standing.Store(true)
	go g.guard()
	return g.Steering.Start()
}

func (g *guardedRoutes) Stop() error {
	defer g.standing.Store(false)
	return g.Steering.Stop()
}

func (g *guardedRoutes) guard() {
	for missed := 0; g.standing.Load(); time.Sleep(lookInterval) {
		if missed++; g.beaten.Swap(false) {
			missed = 0
		}
		if missed == missedLooks {
			go g.log.Error("the packet loop is hung; ending, so that traffic flows unshaped")
			time.Sleep(lastWordsTime)
			os.Exit(1)
		}
	}
}
