package top

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	gaugeWidth = 5
	// Long class names leave graphWidth to the history. Below leastGraphWidth it is left out.
	graphWidth, leastGraphWidth = 12, 5
)

// graphs lists what the history can show. The least top of each scale keeps
// trifles from looking tall.
var graphs = []struct {
	name     string
	value    func(sample) float64
	leastTop func(*classHistory) float64
}{
	{"RATE", func(s sample) float64 { return s.bitsPerSecond }, func(c *classHistory) float64 { return c.Rate.BPS }},
	{"DELAY", func(s sample) float64 { return float64(s.meanDelay) }, func(*classHistory) float64 { return float64(10 * time.Millisecond) }},
	{"DROP", func(s sample) float64 { return s.dropsPerSecond }, func(*classHistory) float64 { return 10 }},
}

// measured is the cell of a figure that needs two snapshots.
func measured(spell func(*classHistory, sample) string) func(*classHistory) string {
	return func(c *classHistory) string {
		if !c.latest().known {
			return unknown
		}
		return spell(c, c.latest())
	}
}

// delayed is the cell of a figure that needs a packet to have left.
func delayed(spell func(sample) string) func(*classHistory) string {
	return func(c *classHistory) string {
		if c.latest().p99Delay == 0 {
			return unknown
		}
		return spell(c.latest())
	}
}

func (s *screen) classColumns() []column[*classHistory] {
	return []column[*classHistory]{
		{heading: "CLASS", width: 11, grow: true, cell: func(c *classHistory) string { return " " + c.Name }},
		{heading: "BIT/S", width: 5, cell: measured(func(_ *classHistory, now sample) string { return spellNumber(now.bitsPerSecond) })},
		{heading: "RESERVED", width: 8, from: 64, cell: func(c *classHistory) string { return spellRate(c.Rate) }},
		{heading: "USED", width: 4, cell: measured(func(c *classHistory, _ sample) string { return spellPercent(c.reservationUsed()) })},
		{heading: "CEIL", width: 8, from: 100, cell: func(c *classHistory) string { return spellRate(c.Ceil) }},
		{heading: "BUCKET", width: gaugeWidth + 6, from: 48, cell: func(c *classHistory) string {
			return fmt.Sprintf("%4s %s", spellPercent(c.bucketLevel()), s.gauge(c.bucketLevel(), gaugeWidth))
		}},
		{heading: "DELAY", width: 6, cell: delayed(func(now sample) string { return spellDelay(now.meanDelay) })},
		{heading: "P99", width: 7, from: 76, cell: delayed(func(now sample) string { return "<" + spellDelay(now.p99Delay) })},
		{heading: "DROP/S", width: 6, cell: measured(func(_ *classHistory, now sample) string { return spellNumber(now.dropsPerSecond) })},
		{heading: "DROPPED", width: 7, from: 110, cell: func(c *classHistory) string { return spellCount(c.DroppedPackets) }},
	}
}

// classPane lists both directions under one heading. Where it has fewer rows
// than classes, it keeps the busiest of each direction.
func (s *screen) classPane(rows int) pane {
	var all []*classHistory
	for _, link := range s.links {
		for i := range link.classes {
			all = append(all, &link.classes[i])
		}
	}
	t := newTable(s, graphWidth, all, s.classColumns())
	room := min(historyLength, t.spare-2)
	p := pane{heading: t.heading()}
	if name := graphs[s.graphed].name; room >= len(name+" HISTORY") {
		p.heading += "  " + name + " HISTORY"
	} else if room >= leastGraphWidth {
		p.heading += "  " + name
	}
	uploads, downloads := len(s.links[0].classes), len(s.links[1].classes)
	quotas := shareRows(rows-len(s.links), uploads, downloads)
	for i, link := range s.links {
		shown := busiest(link.classes, quotas[i])
		p.rows = append(p.rows, strongStyle.Render(link.summary([]string{"upload", "download"}[i], len(shown))))
		for _, c := range shown {
			row := t.row(c)
			if room >= leastGraphWidth {
				row += "  " + s.history(c, room)
			}
			p.rows = append(p.rows, row)
		}
	}
	return p
}

func (s *screen) history(c *classHistory, width int) string {
	graph, samples := graphs[s.graphed], last(c.samples, width)
	values := make([]float64, width)
	for i, one := range samples {
		values[width-len(samples)+i] = graph.value(one)
	}
	return s.graph(values, max(slices.Max(values), graph.leastTop(c)))
}

// busiest picks count classes and leaves them in their order. It looks at
// several samples, so that rows seldom change hands.
func busiest(classes []classHistory, count int) []*classHistory {
	const samplesWeighed = 10
	order, load := make([]int, len(classes)), make([]float64, len(classes))
	for i := range classes {
		order[i] = i
		for _, s := range last(classes[i].samples, samplesWeighed) {
			load[i] += s.packetsPerSecond + s.dropsPerSecond
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(load[b], load[a]) })
	slices.Sort(order[:count])
	picked := make([]*classHistory, count)
	for i := range picked {
		picked[i] = &classes[order[i]]
	}
	return picked
}

func (h linkHistory) summary(direction string, classesShown int) string {
	if !h.Shaped() {
		return direction + " is not shaped"
	}
	var bitsPerSecond float64
	rate := unknown
	for i := range h.classes {
		if now := h.classes[i].latest(); now.known {
			bitsPerSecond += now.bitsPerSecond
			rate = spellNumber(bitsPerSecond)
		}
	}
	text := fmt.Sprintf("%-11s %5s of %sbit/s", direction, rate, spellNumber(float64(h.RateBPS)))
	if classesShown < len(h.classes) {
		text += fmt.Sprintf(", busiest %d of %d classes", classesShown, len(h.classes))
	}
	return text
}
