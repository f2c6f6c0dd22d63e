package replay

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/weir-shaper/weir/shaper"
)

const (
	plotWidth, rowHeight = 14 * vg.Inch, 2.1 * vg.Inch
	panelGap             = 12 // points
	maxRows              = 32
)

// These stay apart for colour-blind readers.
var (
	inColour    = color.RGBA{250, 205, 120, 255}
	outColour   = color.RGBA{0, 114, 178, 255}
	levelColour = color.RGBA{0, 158, 115, 255}
	dropColour  = color.RGBA{213, 94, 0, 255}
)

// history is one class of one direction, and a row of the plot.
type history struct {
	direction, class string
	place            int // among the direction's classes, from 1
	received         shaper.Bytes
	interval         time.Duration
	intervals        []activity
}

// histories ends the lane's timeline, and returns the classes that saw traffic.
func (l *lane) histories(end time.Duration) (all []history) {
	t := l.timeline
	if t == nil {
		return nil
	}
	t.advance(end)
	t.settle()
	for class, stats := range t.settled {
		intervals := t.classes[class][:t.current+1]
		if slices.ContainsFunc(intervals, func(a activity) bool { return a != activity{} }) {
			all = append(all, history{directionName(l.download), l.link.Schedule.Classes[class].Name, class + 1, stats.Received.Bytes, t.interval, intervals})
		}
	}
	return all
}

// WritePlot draws each class that saw traffic, as "svg" or "png". It needs a
// replay with [Options.Plot].
func (r *Result) WritePlot(w io.Writer, format string) error {
	rows := r.histories
	if len(rows) > maxRows {
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b history) int { return cmp.Compare(b.received, a.received) })[:maxRows]
	} else if len(rows) == 0 {
		rows = []history{{interval: time.Second, intervals: make([]activity, 1)}}
	}
	var panels [][]*plot.Plot
	for _, row := range rows {
		panels = append(panels, row.panels(row.title(format)))
	}
	canvas, err := draw.NewFormattedCanvas(plotWidth, rowHeight*vg.Length(len(rows))+2*panelGap, format)
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	places := plot.Align(panels, draw.Tiles{
		Rows: len(panels), Cols: len(panels[0]), PadX: panelGap, PadY: panelGap,
		PadTop: panelGap, PadBottom: panelGap, PadLeft: panelGap, PadRight: panelGap,
	}, page)
	for i, row := range panels {
		for j, panel := range row {
			panel.Draw(places[i][j])
		}
	}
	_, err = canvas.WriteTo(w)
	return err
}

func (h history) panels(title string) []*plot.Plot {
	bitRate := func(bytes shaper.Bytes) float64 { return 8 * float64(bytes) / h.interval.Seconds() }
	// A flow that changes class takes its count along, which can leave less than none.
	in := h.steps(func(a activity) float64 { return bitRate(max(a.in, 0)) })
	out := h.steps(func(a activity) float64 { return bitRate(a.out) })
	level := h.steps(func(a activity) float64 { return float64(a.level) })
	drops := h.steps(func(a activity) float64 { return float64(a.drops) })
	in.FillColor, in.Color = inColour, inColour
	out.Color = outColour
	level.FillColor, level.Color = levelColour, levelColour
	drops.FillColor, drops.Color = dropColour, dropColour

	rates := h.panel(title+": rate", "bit/s", in, out)
	rates.Y.Max *= 1.2 // room for the legend
	rates.Legend.Top = true
	rates.Legend.TextStyle.Font.Size = 10
	rates.Legend.Add("in", in)
	rates.Legend.Add("out", out)
	interval := h.interval
	if interval > time.Minute {
		interval = interval.Round(time.Second)
	}
	return []*plot.Plot{rates, h.panel(title+": bucket level", "B", level), h.panel(fmt.Sprintf("%s: drops in each %v", title, interval), "packets", drops)}
}

// timeUnit returns a unit that keeps the numbers on the time axis short.
func (h history) timeUnit() (time.Duration, string) {
	switch span := h.interval * time.Duration(len(h.intervals)); {
	case span > 72*time.Hour:
		return 24 * time.Hour, "days"
	case span > 3*time.Hour:
		return time.Hour, "hours"
	case span > 10*time.Minute:
		return time.Minute, "minutes"
	}
	return time.Second, "seconds"
}

func (h history) steps(value func(activity) float64) *plotter.Line {
	unit, _ := h.timeUnit()
	line := &plotter.Line{StepStyle: plotter.PostStep, LineStyle: plotter.DefaultLineStyle}
	for i := range len(h.intervals) + 1 {
		y := value(h.intervals[min(i, len(h.intervals)-1)])
		line.XYs = append(line.XYs, plotter.XY{X: float64(i) * float64(h.interval) / float64(unit), Y: y})
	}
	return line
}

// panel draws lines in a unit, which gets the prefix that suits them.
func (h history) panel(title, unit string, lines ...*plotter.Line) *plot.Plot {
	p := plot.New()
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)
	for _, line := range lines {
		p.Add(line)
	}
	p.Y.Min, p.Y.Max = 0, max(1.08*p.Y.Max, 2)
	prefixes := []string{"", "k", "M", "G"}
	for ; p.Y.Max >= 2000 && len(prefixes) > 1; prefixes = prefixes[1:] {
		p.Y.Max /= 1000
		for _, line := range lines {
			for i := range line.XYs {
				line.XYs[i].Y /= 1000
			}
		}
	}
	p.Title.Text, p.Y.Label.Text = title, prefixes[0]+unit
	_, p.X.Label.Text = h.timeUnit()
	return p
}
