package plain

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
)

// WriteJSON writes indented JSON. It also escapes the [Unfit] characters that
// JSON allows, which changes no value.
func WriteJSON(w io.Writer, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	text := respell(string(encoded), func(r rune) bool { return r >= unicode.MaxASCII && Unfit(r) }, jsonEscape)
	_, err = fmt.Fprintln(w, text)
	return err
}

func jsonEscape(r rune) (escape string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		escape += fmt.Sprintf(`\u%04x`, unit)
	}
	return escape
}
