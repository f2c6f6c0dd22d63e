package main

import (
	"context"
	"encoding/json"
	"fmt"
	"image/color"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// spreadPoints are medians, with the distance to the least and the most of their runs.
type spreadPoints struct {
	plotter.XYs
	plotter.XErrors
}

// plotGaps draws a line for each case and percentile of the gap scenario, with a mark for each shaper.
func plotGaps(_ context.Context, o options) error {
	var results report
	text, err := os.ReadFile(o.JSON)
	if err == nil {
		err = json.Unmarshal(text, &results)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", o.JSON, err)
	}
	rows := slices.DeleteFunc(results.Rows, func(r row) bool {
		return r.Scenario != "gap" || !slices.Contains([]string{gapMedian, gap90, gap99}, r.Metric)
	})
	if len(rows) == 0 {
		return fmt.Errorf("%s has no gap errors: measure them with --scenarios gap", o.JSON)
	}
	picture := plot.New()
	picture.Title.Text = fmt.Sprintf("Error of the packet gap: median, least and most of %d runs", results.Runs)
	picture.X.Label.Text, picture.X.Scale, picture.X.Tick.Marker = "µs (less is better)", plot.LogScale{}, plot.LogTicks{Prec: -1}
	picture.Add(plotter.NewGrid())
	var labels plot.ConstantTicks
	for i, r := range rows {
		label := strings.TrimSuffix(strings.TrimPrefix(r.Metric, "gap error "), ", µs")
		if r.Metric == gapMedian {
			label = "  " + r.Case + "    " + label
		}
		labels = append(labels, plot.Tick{Value: -float64(i + i/3), Label: label})
	}
	// These colours stay apart for colour-blind readers.
	for i, style := range []draw.GlyphStyle{
		{Color: color.RGBA{0, 114, 178, 255}, Shape: draw.CircleGlyph{}, Radius: 4},
		{Color: color.RGBA{213, 94, 0, 255}, Shape: draw.BoxGlyph{}, Radius: 3},
		{Color: color.RGBA{0, 158, 115, 255}, Shape: draw.PyramidGlyph{}, Radius: 4},
	} {
		if err := addShaper(picture, weirAndKernel[i].name, style, rows, func(row int) float64 { return labels[row].Value + 0.2*float64(1-i) }); err != nil {
			return err
		}
	}
	picture.Y.Tick.Marker, picture.Legend.Top = labels, true
	picture.X.Min, picture.X.Max, picture.Y.Min, picture.Y.Max = picture.X.Min/1.5, picture.X.Max*3, picture.Y.Min-0.5, 1
	return picture.Save(10*vg.Inch, vg.Inch*(1.5+vg.Length(len(rows))/3), o.Plot)
}

func addShaper(picture *plot.Plot, name string, style draw.GlyphStyle, rows []row, height func(row int) float64) error {
	const nanosecond = 0.001 // the timestamps' step, and a floor for the logarithm
	var points spreadPoints
	for i, r := range rows {
		if s, ran := r.Contenders[name]; ran {
			x := max(s.Median, nanosecond)
			points.XYs = append(points.XYs, plotter.XY{X: x, Y: height(i)})
			points.XErrors = append(points.XErrors, struct{ Low, High float64 }{x - max(slices.Min(s.Runs), nanosecond), slices.Max(s.Runs) - s.Median})
		}
	}
	marks, err := plotter.NewScatter(points)
	if err != nil {
		return err
	}
	spread, err := plotter.NewXErrorBars(points)
	if err != nil {
		return err
	}
	marks.GlyphStyle, spread.Color, spread.CapWidth = style, style.Color, 0
	picture.Add(spread, marks)
	picture.Legend.Add(name, marks)
	return nil
}
