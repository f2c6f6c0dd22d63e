package config

import (
	"fmt"
	"strings"

	"github.com/weir-shaper/weir/shaper"
)

// names is the set of words that a key accepts.
type names[T comparable] []struct {
	word  string
	value T
}

var (
	economyNames  = names[bool]{{"precise", false}, {"economy", true}}
	clsactNames   = names[bool]{{"auto", false}, {"clsact", true}}
	payloadNames  = names[bool]{{"ip", false}, {"udp-payload", true}}
	truthNames    = names[bool]{{"true", true}, {"false", false}}
	queueNames    = names[queueKind]{{"fifo", fifoQueue}, {"fair", fairQueue}, {"calls", callsQueue}}
	overflowNames = names[shaper.Overflow]{{"drop-newest", shaper.DropNewest}, {"drop-oldest", shaper.DropOldest}, {"drop-frame", shaper.DropFrame}}
)

func (n names[T]) parse(text string) (value T, err error) {
	var words []string
	for _, name := range n {
		if strings.EqualFold(name.word, text) {
			return name.value, nil
		}
		words = append(words, name.word)
	}
	return value, fmt.Errorf("is not known; use one of %s", strings.Join(words, ", "))
}

// spell returns the first word for value, or else the value itself.
func (n names[T]) spell(value T) string {
	for _, name := range n {
		if name.value == value {
			return name.word
		}
	}
	return fmt.Sprint(value)
}
