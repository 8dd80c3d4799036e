package sqlsink

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// identity returns a string that is equal for values that a driver sends alike, such as a number
// and a pointer to it, or one instant in two time zones.
func identity(values Row) string {
	var id []byte
	for _, value := range values {
		value = plain(value)
		if t, ok := value.(time.Time); ok {
			value = t.UnixMicro()
		}
		id = fmt.Appendf(id, "%#v,", value)
	}
	return string(id)
}

// byKey sorts rows by their first keyWidth columns, and keeps the order of each
// key's. It is the same order in every process, though not the database's.
func byKey(rows []Row, keyWidth int) []Row {
	groups := make(map[string][]Row, len(rows))
	for _, row := range rows {
		key := identity(row[:min(keyWidth, len(row))]) // A row that is too short is reported later.
		groups[key] = append(groups[key], row)
	}
	sorted := make([]Row, 0, len(rows))
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		sorted = append(sorted, groups[key]...)
	}
	return sorted
}
