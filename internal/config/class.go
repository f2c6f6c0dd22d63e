package config

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weir-shaper/weir/internal/plain"
	"github.com/weir-shaper/weir/sched"
)

const defaultPriority = 4

func (s *settings) readClasses(v *value) error {
	tables, err := v.list()
	if err != nil {
		return err
	}
	rules := 0
	for _, table := range tables {
		class := classSettings{position: table.position, priority: defaultPriority, directions: bothDirections}
		if err := classSection.read(&class, table); err != nil {
			return err
		}
		if rules += len(class.rules); rules > maxRules {
			return class.errorf("this class brings the rules to %d, and the limit is %d; merge rules by giving their keys lists of values", rules, maxRules)
		}
		if err := s.addClass(class); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) addClass(class classSettings) error {
	switch {
	case !class.name.given:
		return class.errorf(`this class has no name; add one, such as name = "voice"`)
	case class.rate.written == nil:
		return class.errorf(`class %q has no rate; add one, such as rate = "2mbit" or rate = "10%%"`, class.name.value)
	}
	if err := class.checkCombination(); err != nil {
		return err
	}
	for d := range directionCount {
		if !class.directions.has(d) {
			continue
		}
		if err := class.checkPlaceAfter(serving(s.classes, d)); err != nil {
			return err
		}
	}
	s.classes = append(s.classes, class)
	return nil
}

// checkPlaceAfter judges a class against those before it in one direction.
func (c *classSettings) checkPlaceAfter(before []classSettings) error {
	if len(before) == sched.MaxClasses-1 && !c.takesAll() {
		return c.errorf("there may be %d classes, counting the one that takes all other traffic; merge or remove some", sched.MaxClasses)
	}
	for _, earlier := range before {
		if strings.EqualFold(earlier.name.value, c.name.value) {
			return c.name.errorf("the class on line %d is already called %q; rename one of them", earlier.line, earlier.name.value)
		}
		if earlier.takesAll() {
			return earlier.errorf("class %q has no match, so it takes all traffic and %q on line %d would get none; give it a match, or move it to the end",
				earlier.name.value, c.name.value, c.line)
		}
	}
	return nil
}

func (c *classSettings) takesAll() bool { return len(c.rules) == 0 }

// ParseNameFlag reads a flag's class name as the file would. Its error is an *Error.
func ParseNameFlag(flag, text string) (string, error) { return readFlag(flag, text, parseName) }

func parseName(text string) (string, error) {
	text = norm.NFC.String(text) // so that names that look the same are the same
	if at := strings.IndexFunc(text, plain.Unfit); at >= 0 {
		unfit, _ := utf8.DecodeRuneInString(text[at:])
		return "", fmt.Errorf("has the character %U, which cannot be shown; remove it", unfit)
	}
	if !strings.ContainsFunc(text, unicode.IsGraphic) || utf8.RuneCountInString(text) > maxNameLength {
		return "", fmt.Errorf("is empty or too long; use 1 to %d characters", maxNameLength)
	}
	return text, nil
}

func parsePriority(text string) (int, error) {
	priority, ok := parseWhole(text, maxPriority)
	if !ok {
		return 0, fmt.Errorf("is not a priority; use a whole number from 0 (first) to %d", maxPriority)
	}
	return int(priority), nil
}
