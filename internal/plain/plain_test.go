package plain

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestTextEscapesWhatSteersAndKeepsEveryScript(t *testing.T) {
	const kept = "تماس\u200cها 👩\u200d🎨 音声 %s \"<b>\""
	for text, want := range map[string]string{
		kept:                           kept,
		"a\x1b[2J\n\t\u009b\u202e\xff": `a\x1b[2J\n\t\u009b\u202e\ufffd`,
	} {
		if got := Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestColumnsGoByWidthOnTheScreen(t *testing.T) {
	var page Page
	page.Linef("a long line about %s", "a\nb")
	for _, name := range []string{"音声会", "e\u0301", "a\tb"} {
		page.Row(name, "1")
	}
	var got strings.Builder
	const want = "a long line about a\\nb\n音声会  1\ne\u0301       1\na\\tb    1\n"
	if err := page.Write(&got); err != nil || got.String() != want {
		t.Errorf("got %q, %v", &got, err)
	}
}

func TestJSONKeepsTheValueAndSteersNothing(t *testing.T) {
	const name = "音\x1b\x7f\u009b\u202e\U000e0001"
	var text strings.Builder
	if err := WriteJSON(&text, name); err != nil {
		t.Fatal(err)
	}
	var back string
	if err := json.Unmarshal([]byte(text.String()), &back); err != nil || back != name || text.String() != `"音\u001b\u007f\u009b\u202e\udb40\udc01"`+"\n" {
		t.Errorf("got %q, %v", &text, err)
	}
}
