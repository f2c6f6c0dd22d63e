package plain

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

const columnGap = 2

// Page is lines and tables in which everything is [Text]. Columns go by the
// width of their cells in a terminal, where text/tabwriter counts characters.
// The zero value is empty.
type Page struct{ rows [][]string }

// Row adds a row. Rows that follow each other make a table.
func (p *Page) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = Text(cell)
	}
	p.rows = append(p.rows, cells)
}

// Linef adds a line, which ends any table.
func (p *Page) Linef(format string, args ...any) { p.Row(fmt.Sprintf(format, args...)) }

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	out := bufio.NewWriter(w) // which keeps the first error
	for rows := p.rows; len(rows) > 0; {
		count := slices.IndexFunc(rows, func(row []string) bool { return len(row) != len(rows[0]) })
		if count < 0 {
			count = len(rows)
		}
		align(out, rows[:count])
		rows = rows[count:]
	}
	return out.Flush()
}

func align(out *bufio.Writer, rows [][]string) {
	widths := make([]int, max(0, len(rows[0])-1)) // the last cell is not padded
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			_, _ = out.WriteString(cell)
			if i == len(widths) {
				break
			}
			for range widths[i] - ansi.StringWidth(cell) + columnGap {
				_ = out.WriteByte(' ')
			}
		}
		_ = out.WriteByte('\n')
	}
}
