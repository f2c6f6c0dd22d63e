package control

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/weir-shaper/weir/internal/config"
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
func (s Status) WriteJSON(w io.Writer) error { return writeJSON(w, s) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteTable writes the status for a person to read.
func (s Status) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "state: %s\n", s.stateWithReason())
	s.Reloads.writeLines(table)
	s.Upload.writeRows(table, "upload")
	s.Download.writeRows(table, "download")
	s.Reflectors.write(table)
	s.Cluster.write(table)
	if len(s.Warnings) > 0 {
		fmt.Fprintln(table)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(table, "warning: %s\n", warning.Message)
	}
	return table.Flush()
}

func (r Reloads) writeLines(table *tabwriter.Writer) {
	if r.RevertInUS > 0 {
		left := time.Duration(r.RevertInUS) * time.Microsecond
		fmt.Fprintf(table, "reload: will be undone in %v, unless you run `weir confirm`\n", max(time.Second, left.Round(time.Second)))
	}
	if r.LastError != "" {
		fmt.Fprintf(table, "reload: the latest was refused, and changed nothing: %s\n", r.LastError)
	}
}

func (l Link) writeRows(table *tabwriter.Writer, direction string) {
	if !l.Shaped() {
		return
	}
	fmt.Fprintf(table, "\n%s: %s, flows %d, device drops %d, write errors %d, unparsed packets %d\n", direction,
		config.FormatRate(shaper.BitsPerSecond(float64(l.RateBPS))), l.Flows, l.DeviceDrops, l.WriteErrors, l.UnparsedPackets)
	fmt.Fprintln(table, "CLASS\tRECEIVED\tSENT\tDROPPED\tQUEUED\tSENT BYTES\tDELAY P50\tP99\tMAX\tFORFEITED")
	for _, c := range l.Classes {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n", c.Name,
			c.ReceivedPackets, c.SentPackets, c.DroppedPackets, c.QueuedPackets, c.SentBytes,
			microseconds(c.DelayUS.P50), microseconds(c.DelayUS.P99), microseconds(c.DelayUS.Max), microseconds(c.ForfeitedUS))
	}
}

func microseconds(count int64) string {
	return config.FormatTime(time.Duration(count) * time.Microsecond)
}
