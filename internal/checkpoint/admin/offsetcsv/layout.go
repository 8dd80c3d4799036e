package offsetcsv

import (
	"regexp"
	"slices"
	"strings"
)

// A layout says which column holds what. The group is negative if there is no such column.
type layout struct{ topic, partition, offset, group, width int }

// Headings are compared in lower case, without spaces or punctuation. A heading such as
// last_offset is not accepted, since it may be one less than the next offset to read.
var (
	punctuation      = regexp.MustCompile(`[^\pL\pN]`)
	topicHeading     = regexp.MustCompile(`^(kafka)?topic(s|name)?$`)
	partitionHeading = regexp.MustCompile(`^(kafka|topic)?part(ition)?(s|id|no|num|number|index)?$`)
	offsetHeading    = regexp.MustCompile(`^(kafka|until|next|new|current|committed)?offsets?$`)
	groupHeading     = regexp.MustCompile(`^(kafka|consumer)?group(s|id|name)?$`)

	numeric = regexp.MustCompile(`^-?\d[\d.,]*([eE][+-]?\d+)?$`)
)

const nameColumns = "put a header above the rows that names the columns topic, partition and offset"

// findLayout works out the columns, and returns the rows that hold offsets. A title may precede the
// header.
func findLayout(rows []row) (layout, []row, error) {
	for i, r := range rows {
		if len(r.columns(topicHeading)) > 0 && len(r.columns(partitionHeading)) > 0 {
			l, err := named(r)
			return l, slices.DeleteFunc(rows[i+1:], func(other row) bool { return slices.Equal(other.cells, r.cells) }), err
		}
		if len(r.cells) >= 3 && numeric.MatchString(r.cells[len(r.cells)-1]) {
			break
		}
	}
	if len(rows) == 0 {
		return layout{}, nil, nil
	}
	l, err := unnamed(rows[0])
	return l, rows, err
}

// columns returns the indexes of a header's cells that match a heading.
func (r row) columns(heading *regexp.Regexp) (found []int) {
	for i, cell := range r.cells {
		if heading.MatchString(punctuation.ReplaceAllString(strings.ToLower(cell), "")) {
			found = append(found, i)
		}
	}
	return found
}

func named(header row) (layout, error) {
	l := layout{group: -1, width: len(header.cells)}
	for _, column := range []struct {
		name    string
		heading *regexp.Regexp
		index   *int
	}{{"topic", topicHeading, &l.topic}, {"partition", partitionHeading, &l.partition}, {"offset", offsetHeading, &l.offset}, {"group", groupHeading, &l.group}} {
		switch found := header.columns(column.heading); {
		case len(found) > 1:
			return l, header.refuse("both %q and %q could be the %s; remove one", header.cells[found[0]], header.cells[found[1]], column.name)
		case len(found) == 1:
			*column.index = found[0]
		case column.name == "offset":
			return l, header.refuse("no column is named offset; give that name to the one with the next offset to read")
		}
	}
	return l, nil
}

// unnamed returns the layout of a table with no header, which must have one of the two forms that
// kafka-consumer-groups exports.
func unnamed(first row) (layout, error) {
	isNumber := func(i int) bool { return numeric.MatchString(first.cell(i)) }
	switch {
	case len(first.cells) <= 3 && isNumber(1):
		return layout{topic: 0, partition: 1, offset: 2, group: -1, width: 3}, nil
	case len(first.cells) == 4 && !isNumber(1) && isNumber(2):
		return layout{group: 0, topic: 1, partition: 2, offset: 3, width: 4}, nil
	}
	return layout{}, first.refuse("it is not topic,partition,offset or group,topic,partition,offset; %s", nameColumns)
}
