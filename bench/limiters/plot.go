package main

import (
	"fmt"
	"image/color"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

const shownSeconds = 8

// Blue and vermilion stay apart for colour-blind readers.
var hostColours = [...]color.RGBA{heavy: {0, 114, 178, 255}, light: {213, 94, 0, 255}}

// row is a line of the picture, with a stroke for each packet.
type row struct {
	name    string
	packets []event
}

func drawRows(rows []row, path string) error {
	picture := plot.New()
	picture.X.Label.Text = "seconds"
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = nil, color.Gray{Y: 200}
	picture.Add(grid)
	var names, seconds plot.ConstantTicks
	for i, row := range rows {
		var count [len(hostColours)]int
		y := float64(-i)
		for _, p := range row.packets {
			count[p.host]++
			reach := 0.22 + 0.14*float64(p.host)
			stroke, err := plotter.NewLine(plotter.XYs{{X: p.at.Seconds(), Y: y - reach}, {X: p.at.Seconds(), Y: y + reach}})
			if err != nil {
				return err
			}
			stroke.Color = hostColours[p.host]
			picture.Add(stroke)
		}
		names = append(names, plot.Tick{Value: y, Label: fmt.Sprintf("  %s (%d + %d)", row.name, count[heavy], count[light])})
	}
	for second := range shownSeconds + 1 {
		seconds = append(seconds, plot.Tick{Value: float64(second), Label: strconv.Itoa(second)})
	}
	picture.X.Tick.Marker, picture.Y.Tick.Marker = seconds, names
	picture.X.Min, picture.X.Max = 0, shownSeconds
	picture.Y.Min, picture.Y.Max = 0.4-float64(len(rows)), 0.6
	picture.X.Tick.Label.Font.Size, picture.Y.Tick.Label.Font.Size = 13, 13
	return picture.Save(11*vg.Inch, 5*vg.Inch, path)
}
