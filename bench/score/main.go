// Score replays a folder of labelled captures, and reports how many calls were
// recognised and whether each file was counted right.
//
//	go run ./bench/score FOLDER
package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
)

func main() {
	var flags struct {
		Folder string `arg:"" type:"existingdir" help:"Holds files.tsv, flows.tsv and the captures that they name."`
		Found  int    `default:"95" placeholder:"PERCENT" help:"The share of media flows that must be recognised (95)."`
		False  int    `default:"0" placeholder:"COUNT" help:"How many other flows may be taken for calls (0)."`
	}
	command := kong.Parse(&flags, kong.Description("Score call recognition and replay on labelled captures."))
	s, err := scoreFolder(flags.Folder, os.Stdout)
	command.FatalIfErrorf(err)
	fmt.Printf("files counted right: %d of %d\nmedia flows found: %d of %d\nother flows taken for calls: %d of %d\n",
		s.files-s.miscounted, s.files, s.found, s.media, s.mistaken, s.other)
	if s.miscounted > 0 || 100*s.found < flags.Found*s.media || s.mistaken > flags.False {
		command.Fatalf("the target is every file counted right, %d%% of media found, and at most %d false", flags.Found, flags.False)
	}
}
