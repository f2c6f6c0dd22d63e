package control

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/plain"
	"github.com/weir-shaper/weir/shaper"
)

// Err returns nil if the daemon is shaping, and otherwise says what it does.
func (s Status) Err() error {
	if s.State != Shaping {
		return fmt.Errorf("the daemon is not shaping: it is %s", s.stateWithReason())
	}
	return nil
}

func (s Status) stateWithReason() string {
	if s.Reason == "" {
		return string(s.State)
	}
	return fmt.Sprintf("%s (%s)", s.State, s.Reason)
}

// WriteJSON writes the status for a program to read.
func (s Status) WriteJSON(w io.Writer) error { return plain.WriteJSON(w, s) }

// WriteTable writes the status for a person to read.
func (s Status) WriteTable(w io.Writer) error {
	var page plain.Page
	page.Linef("state: %s", s.stateWithReason())
	s.Reloads.addTo(&page)
	s.Upload.addTo(&page, Upload)
	s.Download.addTo(&page, Download)
	s.Reflectors.addTo(&page)
	s.Cluster.addTo(&page)
	if len(s.Warnings) > 0 {
		page.Row()
	}
	for _, warning := range s.Warnings {
		page.Linef("warning: %s", warning.Message)
	}
	return page.Write(w)
}

func (r Reloads) addTo(page *plain.Page) {
	if r.RevertInUS > 0 {
		left := time.Duration(r.RevertInUS) * time.Microsecond
		page.Linef("reload: will be undone in %v, unless you run `weir confirm`", max(time.Second, left.Round(time.Second)))
	}
	if r.LastError != "" {
		page.Linef("reload: the latest was refused, and changed nothing: %s", r.LastError)
	}
}

func (l Link) addTo(page *plain.Page, direction string) {
	if !l.Shaped() {
		return
	}
	page.Row()
	page.Linef("%s: %s, flows %d, device drops %d, write errors %d, unparsed packets %d", direction,
		config.FormatRate(shaper.BitsPerSecond(float64(l.RateBPS))), l.Flows, l.DeviceDrops, l.WriteErrors, l.UnparsedPackets)
	page.Row("CLASS", "RECEIVED", "SENT", "DROPPED", "QUEUED", "SENT BYTES", "DELAY P50", "P99", "MAX", "FORFEITED")
	for _, c := range l.Classes {
		page.Row(c.Name, decimal(c.ReceivedPackets), decimal(c.SentPackets), decimal(c.DroppedPackets), decimal(c.QueuedPackets), decimal(c.SentBytes),
			microseconds(c.DelayUS.P50), microseconds(c.DelayUS.P99), microseconds(c.DelayUS.Max), microseconds(c.ForfeitedUS))
	}
}

func decimal(count int64) string { return strconv.FormatInt(count, 10) }

func microseconds(count int64) string {
	return config.FormatTime(time.Duration(count) * time.Microsecond)
}
