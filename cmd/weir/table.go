package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/weirstream/weir/internal/terminal"
)

// A table prints as aligned text, or as a JSON array with an object for each row.
type table struct {
	columns []string // the names that JSON uses
	rows    [][]any  // A nil value is an empty cell.
	// keepEmpty shows even the columns in which every cell is empty.
	keepEmpty bool
}

func newTable(columns ...string) *table { return &table{columns: columns} }

func (t *table) add(cells ...any) { t.rows = append(t.rows, cells) }

func (t *table) MarshalJSON() ([]byte, error) {
	objects := make([]string, len(t.rows))
	for i, row := range t.rows {
		objects[i] = t.object(row)
	}
	return []byte("[" + strings.Join(objects, ",") + "]"), nil
}

func (t *table) object(row []any) string {
	members := make([]string, len(row))
	for i, cell := range row {
		members[i] = `"` + t.columns[i] + `":` + toJSON(cell)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (t *table) String() string {
	lines := make([]string, len(t.rows)+1)
	for i := range t.columns {
		if t.keepEmpty || len(t.rows) == 0 || slices.ContainsFunc(t.rows, func(row []any) bool { return row[i] != nil }) {
			for line, cell := range t.column(i) {
				lines[line] += cell + "  "
			}
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

// widestColumn limits padding, so that one long value does not make every row as long.
const widestColumn = 80

// column returns a heading and the cells under it, padded to one width.
func (t *table) column(i int) []string {
	cells := []string{strings.ToUpper(strings.ReplaceAll(t.columns[i], "_", "-"))}
	width := len(cells[0])
	pad := runewidth.FillLeft
	for _, row := range t.rows {
		text := show(row[i])
		cells = append(cells, text)
		width = max(width, min(runewidth.StringWidth(text), widestColumn))
		if !alignsRight(row[i]) {
			pad = runewidth.FillRight
		}
	}
	for line, text := range cells {
		cells[line] = pad(text, width)
	}
	return cells
}

func alignsRight(cell any) bool {
	switch cell.(type) {
	case nil, int, int64, uint64, size:
		return true
	}
	return false
}

// timeLayout is how times are shown. `weir rewind --to` accepts it.
const timeLayout = "2006-01-02 15:04:05.000 -07:00"

// show returns a cell as text that is safe for a terminal.
func show(cell any) string {
	var text string
	switch cell := cell.(type) {
	case nil:
		text = "-"
	case string:
		text = cmp.Or(cell, `""`)
	case time.Time:
		text = strings.Replace(cell.Format(timeLayout), ".000", "", 1)
	case fmt.Stringer:
		text = cell.String()
	default:
		text = toJSON(cell)
	}
	return strings.ReplaceAll(terminal.Escape(text), "\t", `\t`)
}
