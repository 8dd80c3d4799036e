package main

import (
	"cmp"
	"fmt"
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
	l := newLayout(t.columns, t.keepEmpty)
	rows := make([][]string, len(t.rows))
	for i, row := range t.rows {
		rows[i] = l.fit(row)
	}
	var text strings.Builder
	text.WriteString(l.heading())
	for _, cells := range rows {
		text.WriteString(l.line(cells))
	}
	return text.String()
}

// A layout aligns the cells of a table. It must be fitted to every row before it makes any line.
type layout struct {
	columns []column
	hasRows bool
}

type column struct {
	heading           string
	width             int
	shown, alignsLeft bool
}

func newLayout(names []string, keepEmpty bool) *layout {
	l := &layout{}
	for _, name := range names {
		l.columns = append(l.columns, column{heading: strings.ToUpper(strings.ReplaceAll(name, "_", "-")), width: len(name), shown: keepEmpty})
	}
	return l
}

// widestColumn limits padding, so that one long value does not make every row as long.
const widestColumn = 80

// fit makes room for a row, and returns its cells as text.
func (l *layout) fit(row []any) []string {
	l.hasRows = true
	cells := make([]string, len(row))
	for i, cell := range row {
		c := &l.columns[i]
		cells[i] = show(cell)
		c.width = max(c.width, min(runewidth.StringWidth(cells[i]), widestColumn))
		c.shown = c.shown || cell != nil
		c.alignsLeft = c.alignsLeft || !alignsRight(cell)
	}
	return cells
}

func (l *layout) heading() string {
	cells := make([]string, len(l.columns))
	for i, c := range l.columns {
		cells[i] = c.heading
	}
	return l.line(cells)
}

// line pads the cells of one row. It leaves out the columns that are empty in every row.
func (l *layout) line(cells []string) string {
	var line strings.Builder
	for i, c := range l.columns {
		switch {
		case l.hasRows && !c.shown:
		case c.alignsLeft:
			line.WriteString(runewidth.FillRight(cells[i], c.width) + "  ")
		default:
			line.WriteString(runewidth.FillLeft(cells[i], c.width) + "  ")
		}
	}
	return strings.TrimRight(line.String(), " ") + "\n"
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
