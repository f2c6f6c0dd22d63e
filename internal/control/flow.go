package control

import (
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/plain"
)

// The values of [Flow.Direction].
const (
	Upload   = "upload"
	Download = "download"
)

// Flow is one direction of a conversation, by its outermost IP header. Scripts
// rely on its JSON names.
type Flow struct {
	Proto     string     `json:"proto"`
	Src       netip.Addr `json:"src"`
	SrcPort   uint16     `json:"src_port"` // zero in a protocol without ports
	Dst       netip.Addr `json:"dst"`
	DstPort   uint16     `json:"dst_port"`
	Direction string     `json:"direction"`
	// Local and LocalPort are the near end before translation. They are set only
	// where that differs from the header.
	Local     netip.Addr `json:"local,omitzero"`
	LocalPort uint16     `json:"local_port,omitzero"`

	Packets int64 `json:"packets"`
	Bytes   int64 `json:"bytes"`
	IdleUS  int64 `json:"idle_us"`
	// Class is where most of its packets went, and Reason says why.
	Class  string `json:"class"`
	Reason string `json:"reason"`
	// CallPackets is how many packets were taken for audio or video.
	CallPackets int64 `json:"call_packets"`
	Call        *Call `json:"call,omitempty"`
	// Program is set where the socket is on this machine. Its fields are the flow's in JSON.
	*Program
}

// Program is the owner of a flow's socket. Its texts are safe to print.
type Program struct {
	App    string `json:"app,omitempty"`
	PID    int    `json:"pid,omitempty"`
	UID    uint32 `json:"uid"`
	Cgroup string `json:"cgroup,omitempty"`
}

// ProgramName returns the name of the flow's program, or else its user, or a dash.
func (f *Flow) ProgramName() string {
	switch {
	case f.Program == nil:
		return "-"
	case f.App == "":
		return fmt.Sprintf("(user %d)", f.UID)
	}
	return f.App
}

// Call describes the audio and video packets of a flow.
type Call struct {
	Format           string  `json:"format"`
	Kind             string  `json:"kind"` // audio, video or audio+video
	PacketsPerSecond float64 `json:"packets_per_second"`
	// Arriving is nil for a format without sequence numbers.
	Arriving *Arriving `json:"arriving,omitempty"`
	Added    Added     `json:"added"`
}

// Arriving is the harm that a call had suffered before it reached weir.
type Arriving struct {
	LossPercent float64 `json:"loss_percent"`
	JitterUS    int64   `json:"jitter_us"`
}

// Added is what weir did to a call.
type Added struct {
	MeanDelayUS    int64 `json:"mean_delay_us"`
	MaxDelayUS     int64 `json:"max_delay_us"`
	DroppedPackets int64 `json:"dropped_packets"`
}

// Flows is a list of flows, in the order in which they are shown.
type Flows []Flow

// WriteJSON writes the flows for a program to read.
func (flows Flows) WriteJSON(w io.Writer) error {
	list := struct {
		Flows Flows `json:"flows"`
	}{flows}
	if flows == nil {
		list.Flows = Flows{}
	}
	return plain.WriteJSON(w, list)
}

// WriteTable writes the flows for a person to read. The columns about calls
// and programs appear only if there is one.
func (flows Flows) WriteTable(w io.Writer) error {
	anyProgram := slices.ContainsFunc(flows, func(f Flow) bool { return f.Program != nil })
	anyCall := slices.ContainsFunc(flows, func(f Flow) bool { return f.Call != nil })
	heads := []string{"DIRECTION", "PROTO", "SOURCE", "DESTINATION", "PACKETS", "BYTES", "IDLE", "CLASS"}
	if anyProgram {
		heads = append(heads, "PROGRAM")
	}
	if anyCall {
		heads = append(heads, "LOSS", "JITTER", "DELAY", "MAX", "DROPS")
	}
	var page plain.Page
	page.Row(append(heads, "REASON")...)
	for i := range flows {
		f := &flows[i]
		source, destination := f.ends()
		idle := (time.Duration(f.IdleUS) * time.Microsecond).Truncate(time.Second)
		row := append(make([]string, 0, len(heads)+1), f.Direction, f.Proto, source, destination, decimal(f.Packets), decimal(f.Bytes), idle.String(), f.Class)
		if anyProgram {
			row = append(row, f.ProgramName())
		}
		if anyCall {
			row = append(row, f.Call.cells()...)
		}
		page.Row(append(row, f.Reason)...)
	}
	return page.Write(w)
}

// ends spells both ends, the near one as the host behind a NAT knows it.
func (f *Flow) ends() (source, destination string) {
	source, destination = spellEnd(f.Src, f.SrcPort), spellEnd(f.Dst, f.DstPort)
	switch {
	case !f.Local.IsValid():
	case f.Direction == Download:
		destination = spellEnd(f.Local, f.LocalPort)
	default:
		source = spellEnd(f.Local, f.LocalPort)
	}
	return source, destination
}

func spellEnd(address netip.Addr, port uint16) string {
	if port == 0 {
		return address.String()
	}
	return netip.AddrPortFrom(address, port).String()
}

func (c *Call) cells() []string {
	if c == nil {
		return []string{"-", "-", "-", "-", "-"}
	}
	loss, jitter := "-", "-"
	if a := c.Arriving; a != nil {
		loss, jitter = fmt.Sprintf("%.1f%%", a.LossPercent), microseconds(a.JitterUS)
	}
	return []string{loss, jitter, microseconds(c.Added.MeanDelayUS), microseconds(c.Added.MaxDelayUS), decimal(c.Added.DroppedPackets)}
}
