package offsetcsv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A row has at least one cell, and does not end in an empty one.
type row struct {
	line  int
	cells []string
}

// cell returns "" for a column that the row does not have.
func (r row) cell(i int) string {
	if i < 0 || i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

func (r row) refuse(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", r.line, fmt.Errorf(format, args...))
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// Decoration is removed line by line, so that line numbers stay right.
	decoration = regexp.MustCompile(`(?mi)` + strings.Join([]string{
		`^"?sep=.*`,           // Excel's hint
		`^[-+|=: ]+$`,         // a table's rules
		`^\(\d+ rows?\) *$`,   // psql's count
		`^\d+ rows? in set.*`, // mysql's
		`^ *\|`,               // mysql's left border
		`^# .*`,               // a comment
	}, "|"))
)

// readRows splits the input by whichever separator gives the most full rows.
func readRows(input io.Reader) (best []row, err error) {
	data, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	if slices.Contains(data, 0) {
		return nil, errors.New("it is not text, or is UTF-16 with no byte order mark; save it as CSV in UTF-8")
	}
	text := decoration.ReplaceAllString(lineEnds.Replace(string(data)), "")
	most := -1
	for _, separator := range ",;\t|" {
		rows, splitErr := split(text, separator)
		if full := len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(r.cells) < 3 })); full > most {
			best, err = rows, splitErr
			most = full
		}
	}
	return best, err
}

func split(text string, separator rune) (rows []row, _ error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	for {
		cells, err := reader.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return rows, row{line: bad.StartLine}.refuse("%w; put quotes around whole cells only", bad.Err)
		} else if err != nil { // This is io.EOF.
			return rows, nil
		}
		if cells = trim(cells); len(cells) > 0 {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}

func trim(cells []string) []string {
	filled := 0
	for i := range cells {
		cells[i] = strings.Trim(strings.TrimSpace(cells[i]), "\ufeff\u200b")
		if cells[i] != "" {
			filled = i + 1
		}
	}
	return cells[:filled]
}
