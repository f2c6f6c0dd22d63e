package top

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

var (
	headingStyle = lipgloss.NewStyle().Reverse(true)
	strongStyle  = lipgloss.NewStyle().Bold(true)
	troubleStyle = lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Red)
)

// column describes one column of a table of T. A figure has a fixed width, so
// that a change redraws only its own cells.
type column[T any] struct {
	heading string
	width   int
	// grow lets a text widen to its longest cell while there is room, and
	// aligns it left.
	grow bool
	// from is the width of the narrowest screen that shows the column.
	from int
	cell func(T) string
}

// table is the columns that fit on a screen, with their final widths.
type table[T any] struct {
	*alphabet
	columns []column[T]
	spare   int // cells that no column needs
}

// newTable widens the texts in turn, until only margin cells are spare.
func newTable[T any](s *screen, margin int, rows []T, columns []column[T]) table[T] {
	t := table[T]{s.alphabet, slices.DeleteFunc(columns, func(c column[T]) bool { return c.from > s.width }), s.width + 1}
	wanted := make([]int, len(t.columns))
	for i, c := range t.columns {
		t.spare -= c.width + 1
		if c.grow {
			wanted[i] = len(c.heading)
			for _, row := range rows {
				wanted[i] = max(wanted[i], lipgloss.Width(t.plain(c.cell(row))))
			}
		}
	}
	for grew := true; grew; {
		grew = false
		for i := range t.columns {
			if c := &t.columns[i]; t.spare > margin && c.width < wanted[i] {
				c.width++
				t.spare--
				grew = true
			}
		}
	}
	return t
}

func (t table[T]) heading() string {
	return t.line(func(c column[T]) string { return c.heading })
}

func (t table[T]) row(value T) string {
	return t.line(func(c column[T]) string { return c.cell(value) })
}

func (t table[T]) line(text func(column[T]) string) string {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cell := t.plain(text(c))
		if c.grow {
			cell = t.shorten(cell, c.width)
			cells[i] = cell + padding(cell, c.width)
		} else {
			cells[i] = padding(cell, c.width) + cell
		}
	}
	return strings.Join(cells, " ")
}

func padding(text string, width int) string {
	return strings.Repeat(" ", max(0, width-lipgloss.Width(text)))
}
