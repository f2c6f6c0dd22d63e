package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-shaper/weir/internal/control"
)

// listPane is a table of a survey. The first heading gets the length of the list.
func listPane[T any](s *screen, list ranking[T], none string, columns []column[T]) pane {
	columns[0].heading += fmt.Sprintf(" (%d)", list.total)
	t := newTable(s, 0, list.head, columns)
	p := pane{heading: t.heading()}
	for _, value := range list.head {
		p.rows = append(p.rows, t.row(value))
	}
	switch {
	case s.surveyErr != nil:
		p.rows = []string{s.plain(s.surveyErr.Error())}
	case s.survey.span == 0:
		p.rows = []string{"measuring"}
	case list.total == 0:
		p.rows = []string{none}
	}
	return p
}

func (s *screen) hostPane() pane {
	return listPane(s, s.survey.hosts, "no traffic", []column[host]{
		{heading: "HOSTS", width: 15, grow: true, cell: func(h host) string { return h.address.String() }},
		{heading: "UP BIT/S", width: 9, cell: func(h host) string { return spellNumber(h.uploadBPS) }},
		{heading: "DOWN BIT/S", width: 11, cell: func(h host) string { return spellNumber(h.downloadBPS) }},
		{heading: "FLOWS", width: 6, from: 44, cell: func(h host) string { return spellCount(int64(h.flows)) }},
	})
}

// endColumns shows the near end, which way the packets go, and the far end.
func endColumns(heading string, remoteFrom int) []column[flow] {
	return []column[flow]{
		{heading: heading, width: 12, grow: true, cell: func(f flow) string { local, _ := f.ends(); return spellEnd(local) }},
		{width: 2, cell: func(f flow) string {
			if f.Direction == control.Download {
				return "<-"
			}
			return "->"
		}},
		{heading: "REMOTE", width: 12, grow: true, from: remoteFrom, cell: func(f flow) string { _, remote := f.ends(); return spellEnd(remote) }},
	}
}

func (s *screen) flowPane() pane {
	columns := endColumns("FLOWS", 0)
	if slices.ContainsFunc(s.survey.flows.head, func(f flow) bool { return f.Program != nil }) {
		columns = append(columns, column[flow]{heading: "PROGRAM", width: 8, grow: true, from: 48, cell: flow.ProgramName})
	}
	return listPane(s, s.survey.flows, "no traffic", append(columns, []column[flow]{
		{heading: "BIT/S", width: 6, cell: flowRate},
		{heading: "PROTO", width: 6, from: 70, cell: func(f flow) string { return f.Proto }},
		{heading: "CLASS", width: 7, grow: true, from: 56, cell: func(f flow) string { return f.Class }},
		{heading: "REASON", width: 6, grow: true, from: 130, cell: func(f flow) string { return f.Reason }},
	}...))
}

func flowRate(f flow) string { return spellNumber(f.bitsPerSecond) }

// arrived is the cell of a figure that needs sequence numbers.
func arrived(spell func(*control.Arriving) string) func(flow) string {
	return func(f flow) string {
		if f.Call.Arriving == nil {
			return unknown
		}
		return spell(f.Call.Arriving)
	}
}

func (s *screen) callPane() pane {
	p := listPane(s, s.survey.calls, "no calls", append(endColumns("CALLS", 72), []column[flow]{
		{heading: "KIND", width: 5, grow: true, from: 96, cell: func(f flow) string { return f.Call.Kind }},
		{heading: "BIT/S", width: 5, from: 104, cell: flowRate},
		{heading: "LOSS", width: 5, cell: arrived(func(a *control.Arriving) string { return scaled(a.LossPercent, "%") })},
		{heading: "JITTER", width: 6, from: 48, cell: arrived(func(a *control.Arriving) string { return spellDelay(microseconds(a.JitterUS)) })},
		{heading: "DELAY", width: 6, cell: func(f flow) string { return spellDelay(microseconds(f.Call.Added.MeanDelayUS)) }},
		{heading: "DROPS", width: 5, from: 56, cell: func(f flow) string { return spellCount(f.Call.Added.DroppedPackets) }},
		{heading: "STATE", width: 6, cell: func(f flow) string { return cmp.Or(strings.ToUpper(f.trouble()), "ok") }},
		{heading: "FORMAT", width: 6, grow: true, from: 120, cell: func(f flow) string { return f.Call.Format }},
	}...))
	for i, call := range s.survey.calls.head {
		if call.trouble() != "" {
			p.rows[i] = troubleStyle.Render(p.rows[i])
		}
	}
	return p
}
