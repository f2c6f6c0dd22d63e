// Package plain keeps names that users, programs and servers choose from
// steering a terminal or breaking a layout.
package plain

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// alsoText is what names need beyond [unicode.IsGraphic].
var alsoText = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x200c, Hi: 0x200d, Stride: 1}}, // the joiners of Persian, Indic scripts and emoji
	R32: []unicode.Range32{
		{Lo: 0x1f000, Hi: 0x1faff, Stride: 1}, // emoji, also those newer than Go's tables
		{Lo: 0xe0020, Hi: 0xe007f, Stride: 1}, // the tags in the flags of regions
	},
}

// Unfit reports whether a terminal would obey or hide r, or r stands for bytes that are not UTF-8.
func Unfit(r rune) bool {
	return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.Is(alsoText, r)
}

// Text spells each [Unfit] character as Go would, such as \x1b. The result is one line.
func Text(text string) string { return respell(text, Unfit, goEscape) }

// ASCII is [Text] for a terminal that can draw nothing else.
func ASCII(text string) string {
	return respell(text, func(r rune) bool { return r > unicode.MaxASCII || Unfit(r) }, goEscape)
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func respell(text string, unfit func(rune) bool, spell func(rune) string) string {
	if !strings.ContainsFunc(text, unfit) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unfit(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
