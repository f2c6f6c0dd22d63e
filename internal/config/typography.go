package config

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// strayMarks come along unseen with pasted text: the soft hyphen, marks of
// direction, the zero-width space, the word joiner, and the byte order mark or
// DOS end mark of a file that was joined to another.
const strayMarks = "\x1a\u00ad\u061c\u200b\u200e\u200f\u2060\ufeff"

// plainSpacing turns every kind of line end into LF and every kind of space into the plain one.
func plainSpacing(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r):
			return '\n'
		case unicode.IsSpace(r):
			return ' '
		case strings.ContainsRune(strayMarks, r):
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

const (
	doubleQuotes = `"“”„«»＂`
	singleQuotes = `'‘’‚＇`
)

// typedPiece finds strings, so that their insides are left alone, and all else that plainTOML changes.
var typedPiece = regexp.MustCompile(strings.Join([]string{
	`(?P<straight>"""(?s:\\.|[^\\])*?(?:"{3,5}|\\?\z)|'''(?s:.)*?(?:'{3,5}|\z)|"(?:\\.|[^"\\\n])*"|'[^'\n]*')`,
	`(?P<double>[` + doubleQuotes + `][^\n` + doubleQuotes + `]*[` + doubleQuotes + `])`,
	`(?P<single>[` + singleQuotes + `][^\n` + singleQuotes + `]*[` + singleQuotes + `])`,
	`(?P<comment>[#＃].*)`,
	`(?P<faulty>[\\` + doubleQuotes + singleQuotes + `].*)`,
	`[^[:ascii:]]`,
}, "|"))

// plainTOML undoes what editors, word processors and input methods do to the
// syntax of a file. Lines keep their numbers. Comments go, so that their
// encoding does not matter.
func plainTOML(text string) string {
	return typedPiece.ReplaceAllStringFunc(plainSpacing(text), func(piece string) string {
		parts, letters := typedPiece.FindStringSubmatch(piece), []rune(piece)
		is := func(kind string) bool { return parts[typedPiece.SubexpIndex(kind)] != "" }
		switch {
		case is("straight"), is("faulty"):
			return piece
		case is("double"):
			return `"` + string(letters[1:len(letters)-1]) + `"`
		case is("single"):
			return `'` + string(letters[1:len(letters)-1]) + `'`
		case is("comment"):
			return ""
		}
		return strings.Map(asciiTwin, piece)
	})
}

// inASCII returns what a number, address or keyword stands for when it has
// full-width letters, digits of another script, typeset dashes, or quotes that
// a shell did not know. Other text stays as it is.
func inASCII(text string) string {
	twin := strings.Map(asciiTwin, strings.Trim(text, doubleQuotes+singleQuotes))
	if strings.ContainsFunc(twin, func(r rune) bool { return r > unicode.MaxASCII && r != 'µ' && r != 'μ' }) {
		return text
	}
	return twin
}

func asciiTwin(r rune) rune {
	switch folded := width.LookupRune(r).Folded(); {
	case folded != 0 && folded <= unicode.MaxASCII:
		return folded
	case unicode.Is(unicode.Dash, r):
		return '-'
	case unicode.IsDigit(r):
		first := r // Unicode keeps each script's digits in a run, from zero to nine
		for unicode.IsDigit(first - 1) {
			first--
		}
		return '0' + (r-first)%10
	}
	return r
}
