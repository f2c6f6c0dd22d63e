package replay

import (
	"strings"
	"testing"
)

func TestATitleTellsItsClassWhateverTheName(t *testing.T) {
	for _, c := range []struct{ class, format, want string }{
		{"Звонки <&>", "png", "upload Звонки <&>"},
		{"音声", "svg", "upload 音声"},
		{"音声", "png", "upload class #3"},
		{"קול", "png", "upload class #3"},
		{strings.Repeat("音", 64), "svg", "upload #3 " + strings.Repeat("音", 9) + "…"},
		// In Times, W is 0.944 of the size wide, and the ellipsis a whole one.
		{strings.Repeat("W", 20), "png", "upload #3 WWWWWWWWW…"},
	} {
		if got := (history{direction: "upload", class: c.class, place: 3}).title(c.format); got != c.want {
			t.Errorf("%s: got %q, want %q", c.format, got, c.want)
		}
	}
}
