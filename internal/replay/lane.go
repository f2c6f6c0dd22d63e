package replay

import (
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/shaper"
)

// lane is one way for packets to go, with an engine of its own.
type lane struct {
	*engine.Engine
	link     *config.Link
	download bool
	// bypass says why the lane is not shaped, and is empty if it is.
	bypass   string
	wakeAt   time.Duration
	timeline *timeline // nil unless there is to be a plot
}

// newLane returns a lane that is shaped as the link says. Without a link it
// holds nothing back, and only keeps track of flows and their marks.
func newLane(link *config.Link, bypass string, options classify.Options) *lane {
	l := &lane{link: link, download: options.Download, wakeAt: shaper.Never}
	if link == nil {
		l.bypass, l.link = bypass, engine.Unshaped
	}
	l.Engine = engine.New(l.link, options)
	return l
}

func directionName(download bool) string {
	if download {
		return "download"
	}
	return "upload"
}
