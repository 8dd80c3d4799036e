// Package offsetcsv reads a table of Kafka offsets as kafka-consumer-groups, a
// spreadsheet or a SQL client saves it. It refuses what it would have to guess.
package offsetcsv

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// Read returns the offset of each partition, and fails if there are none. An error gives the line
// number, and the caller adds the file's name.
func Read(input io.Reader) (map[kafkawire.Partition]int64, error) {
	rows, err := readRows(input)
	if err != nil {
		return nil, err
	}
	layout, rows, err := findLayout(rows)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it holds no offsets; give rows of topic,partition,offset")
	}
	offsets, lines := map[kafkawire.Partition]int64{}, map[kafkawire.Partition]int{}
	for _, r := range rows {
		p, offset, err := layout.parse(r)
		group, firstGroup := r.cell(layout.group), rows[0].cell(layout.group)
		switch {
		case err != nil:
			return nil, r.refuse("%w", err)
		case group != firstGroup:
			return nil, r.refuse("the group is %q, but %q on line %d; keep only one group's rows", group, firstGroup, rows[0].line)
		case lines[p] != 0 && offsets[p] != offset:
			return nil, r.refuse("%s has offset %d, but %d on line %d; keep only one of them", p, offset, offsets[p], lines[p])
		}
		offsets[p], lines[p] = offset, r.line
	}
	return offsets, nil
}

func (l layout) parse(r row) (p kafkawire.Partition, offset int64, _ error) {
	if len(r.cells) > l.width {
		return p, 0, fmt.Errorf("it has %d columns, not %d; remove the others, and any thousands separators", len(r.cells), l.width)
	}
	var mistakes kafkawire.Mistakes
	mistakes.RequireTopic(r.cell(l.topic))
	if mistakes != nil {
		return p, 0, mistakes.Err()
	}
	index, err := parseNumber("partition", r.cell(l.partition), math.MaxInt32)
	if err == nil {
		offset, err = parseNumber("offset", r.cell(l.offset), math.MaxInt64)
	}
	return kafkawire.Partition{Topic: r.cell(l.topic), Index: int32(index)}, offset, err
}

var (
	scientific = regexp.MustCompile(`^[\d.,]+[eE][+-]?\d+$`)
	ambiguous  = regexp.MustCompile(`^\d{1,3}(\.\d{3}|,000)$`)
	// A whole number may be in groups of three, and have decimals that are zero.
	whole = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,.'’\p{Zs}]\d{3})+)(?:[.,]00?)?$`)
)

func parseNumber(what, text string, most int64) (int64, error) {
	match := whole.FindStringSubmatch(text)
	switch {
	case text == "":
		return 0, fmt.Errorf("the %s is missing; fill it in, or remove the row", what)
	case scientific.MatchString(text):
		return 0, fmt.Errorf("the %s %s may have lost digits to a spreadsheet; export it again with that column as text", what, text)
	case ambiguous.MatchString(text):
		return 0, fmt.Errorf("the %s %s may have thousands or decimals; write it with digits alone", what, text)
	case match == nil:
		return 0, fmt.Errorf("the %s %q is not a whole number from 0 up; correct it, or remove the row", what, text)
	}
	digits := slices.DeleteFunc([]rune(match[1]), func(r rune) bool { return !strings.ContainsRune("0123456789", r) })
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || n > most {
		return 0, fmt.Errorf("the %s %s is too large; check the order of the columns", what, text)
	}
	return n, nil
}
