package top

import (
	"cmp"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/weir-shaper/weir/internal/plain"
)

// alphabet is the characters that a terminal can be trusted to draw.
type alphabet struct {
	// plain escapes whatever the terminal would obey or could not draw.
	plain       func(string) string
	heights     []rune // of a graph, from nothing to full
	full, empty string // of a gauge
	ellipsis    string
}

var (
	unicodeAlphabet = &alphabet{plain.Text, []rune(" ▁▂▃▄▅▆▇█"), "█", "·", "…"}
	asciiAlphabet   = &alphabet{plain.ASCII, []rune(" _.-=*#"), "#", ".", "~"}
)

// DrawsBlocks reports whether the environment promises block characters: the
// locale is UTF-8, and the terminal is not the console, whose fonts lack most.
func DrawsBlocks(getenv func(string) string) bool {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8") && getenv("TERM") != "linux"
}

// shorten cuts out the middle, as addresses and numbered names differ at their ends.
func (a *alphabet) shorten(text string, width int) string {
	length := ansi.StringWidth(text)
	if length <= width {
		return text
	}
	tail := ansi.TruncateLeft(text, length-width/2, "")
	return ansi.Truncate(text, width-ansi.StringWidth(tail)-1, "") + a.ellipsis + tail
}

func (a *alphabet) gauge(fraction float64, width int) string {
	filled := int(math.Round(min(fraction, 1) * float64(width)))
	return strings.Repeat(a.full, filled) + strings.Repeat(a.empty, width-filled)
}

// graph draws one value in each cell, on a scale from zero to top. It rounds
// up, so that only nothing is drawn as nothing.
func (a *alphabet) graph(values []float64, top float64) string {
	cells := make([]rune, len(values))
	for i, value := range values {
		cells[i] = a.heights[int(math.Ceil(share(value, top)*float64(len(a.heights)-1)))]
	}
	return string(cells)
}
