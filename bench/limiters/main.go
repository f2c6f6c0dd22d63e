// Command limiters draws the picture in docs/limiters.md: one input through each
// kind of limiter, run by the scheduler on a virtual clock.
package main

import "github.com/alecthomas/kong"

func main() {
	var flags struct {
		Out string `default:"docs/limiters.png" help:"Where to write the picture: .png or .svg."`
	}
	command := kong.Parse(&flags)
	input := arrivals()
	rows := []row{{"input", input}}
	for _, class := range limiters() {
		rows = append(rows, row{class.Name, departures(class, input)})
	}
	command.FatalIfErrorf(drawRows(rows, flags.Out))
}
