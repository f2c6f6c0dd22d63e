package replay

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
)

// The room for a class's name above a panel, and the size of a title's letters.
const nameRoom, titleSize font.Length = 120, 12

// title names a row of the plot. A name that cannot be shown whole comes with,
// or gives way to, the class's place in the status, so that rows stay apart.
func (h history) title(format string) string {
	switch {
	case h.direction == "":
		return "nothing was shaped"
	case format != "svg" && strings.ContainsFunc(h.class, undrawable): // an SVG's viewer has fonts of its own
		return fmt.Sprintf("%s class #%d", h.direction, h.place)
	case nameWidth(h.class) > nameRoom:
		short := h.class
		for cells := ansi.StringWidth(short); cells > 0 && nameWidth(short) > nameRoom; cells-- {
			short = ansi.Truncate(h.class, cells, "…")
		}
		return fmt.Sprintf("%s #%d %s", h.direction, h.place, short)
	}
	return h.direction + " " + h.class
}

// nameWidth gives a letter that the font lacks a square.
func nameWidth(name string) (width font.Length) {
	face := font.DefaultCache.Lookup(plot.DefaultFont, titleSize)
	for _, r := range name {
		if undrawable(r) {
			width += titleSize
		} else {
			width += face.Width(string(r))
		}
	}
	return width
}

// undrawable reports whether the plot's font lacks r, or would set it from the wrong side.
func undrawable(r rune) bool {
	glyph, err := font.DefaultCache.Lookup(plot.DefaultFont, 1).Face.GlyphIndex(nil, r)
	return err != nil || glyph == 0 || unicode.Is(unicode.Hebrew, r)
}
