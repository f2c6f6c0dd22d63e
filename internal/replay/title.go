package replay

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
)

// titleCells is the room for a class's name above a panel, in narrow characters.
const titleCells = 22

// title names a row of the plot. A name that cannot be shown whole comes with,
// or gives way to, the class's place in the status, so that rows stay apart.
func (h history) title(format string) string {
	switch {
	case h.direction == "":
		return "nothing was shaped"
	case format != "svg" && strings.ContainsFunc(h.class, undrawable): // an SVG's viewer has fonts of its own
		return fmt.Sprintf("%s class #%d", h.direction, h.place)
	case ansi.StringWidth(h.class) > titleCells:
		return fmt.Sprintf("%s #%d %s", h.direction, h.place, ansi.Truncate(h.class, titleCells, "…"))
	}
	return h.direction + " " + h.class
}

// undrawable reports whether the plot's font lacks r, or would set it from the wrong side.
func undrawable(r rune) bool {
	glyph, err := font.DefaultCache.Lookup(plot.DefaultFont, 1).Face.GlyphIndex(nil, r)
	return err != nil || glyph == 0 || unicode.Is(unicode.Hebrew, r)
}
