package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/stream"
)

// A narrowType is a column type that changes some floats without an error.
type narrowType struct {
	names  *regexp.Regexp
	holds  func(float64) bool
	reason string
}

const onlyIntegers = "the column holds only integers that fit it"

// MySQL rounds a float into an integer column. PostgreSQL's driver cuts it short,
// and makes an infinity of one that is too large for a REAL. The name of an array's
// type starts with an underscore.
var narrowTypes = []narrowType{
	{regexp.MustCompile(`^_?(TINY|SMALL|MEDIUM|BIG)?INT[248]?$`), isInt64, onlyIntegers},
	{regexp.MustCompile(`^UNSIGNED (TINY|SMALL|MEDIUM|BIG)?INT$`), isUint64, onlyIntegers},
	{regexp.MustCompile(`^_?FLOAT4$`), fitsFloat32, "it is too large for a REAL"},
}

func isInt64(f float64) bool { return f == math.Trunc(f) && f >= -(1<<63) && f < 1<<63 }

// isUint64 is also true of a negative integer, which the server itself refuses.
func isUint64(f float64) bool { return isInt64(f) || f >= 1<<63 && f < 1<<64 }

func fitsFloat32(f float64) bool { return math.IsInf(f, 0) || !math.IsInf(float64(float32(f)), 0) }

// misfits describes one column. For each of narrowTypes, it has a row whose float that type would
// change, or nil. The slice itself is nil if there is no such row.
type misfits []Row

func (m *misfits) note(row Row, f float64) {
	for i, narrow := range narrowTypes {
		if narrow.holds(f) {
			continue
		}
		if *m == nil {
			*m = make(misfits, len(narrowTypes))
		}
		if (*m)[i] == nil {
			(*m)[i] = row
		}
	}
}

// checkValues refuses a row with a value that the driver or the server would
// silently store as another.
func (u Upsert) checkValues(ctx context.Context, tx *sql.Tx, rows []Row) error {
	byColumn := make([]misfits, len(u.columns()))
	for _, row := range rows {
		for i, value := range row {
			if err := u.checkValue(value, func(f float64) { byColumn[i].note(row, f) }); err != nil {
				return u.refuseValue(row, i, err.Error())
			}
		}
	}
	return u.checkColumns(ctx, tx, byColumn)
}

// checkValue returns why no column can hold a value. It passes to note each number
// in it that only some columns can.
func (u Upsert) checkValue(value any, note func(float64)) error {
	switch value.(type) {
	case nil, []byte, int, int64, bool: // The commonest types need no reflection.
		return nil
	case string:
	default:
		value = plain(value)
	}
	switch v := value.(type) {
	case float64:
		note(v)
		return dialects[u.Dialect].checkValue(value)
	case time.Time:
		return dialects[u.Dialect].checkValue(value)
	case string: // Most decimal types are sent as text.
		if f, ok := fraction(v); ok {
			note(f)
		}
	case []float64:
		noteEach(v, note)
	case []float32:
		noteEach(v, note)
	}
	return nil
}

func noteEach[F float32 | float64](numbers []F, note func(float64)) {
	for _, f := range numbers {
		note(float64(f))
	}
}

// fraction returns the number that a text spells, if that is not whole.
func fraction(text string) (_ float64, ok bool) {
	if text == "" || text[0] > '9' || !strings.ContainsAny(text, ".eE") { // This avoids parsing most text.
		return 0, false
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return f, err == nil && f != math.Trunc(f)
}

// checkYear refuses a time outside the years from first to last.
func checkYear(value any, first, last int) error {
	if t, ok := value.(time.Time); ok && (t.UTC().Year() < first || t.UTC().Year() > last) {
		return fmt.Errorf("the database holds only the years %d to %d", first, last)
	}
	return nil
}

// checkColumns refuses a row in misfits if its column has the type that would change its value. It
// asks the server only for the types of columns that have such rows.
func (u Upsert) checkColumns(ctx context.Context, tx *sql.Tx, byColumn []misfits) error {
	var indexes []int
	var names []string
	for i, column := range u.columns() {
		if byColumn[i] != nil {
			indexes, names = append(indexes, i), append(names, column)
		}
	}
	if names == nil {
		return nil
	}
	types, err := u.columnTypes(ctx, tx, names)
	if err != nil {
		return err
	}
	for n, column := range indexes {
		for i, row := range byColumn[column] {
			if row != nil && narrowTypes[i].names.MatchString(types[n].DatabaseTypeName()) {
				return u.refuseValue(row, column, narrowTypes[i].reason)
			}
		}
	}
	return nil
}

func (u Upsert) columnTypes(ctx context.Context, tx *sql.Tx, columns []string) ([]*sql.ColumnType, error) {
	none, err := tx.QueryContext(ctx, u.selectNone(columns))
	if err != nil {
		return nil, err
	}
	defer none.Close()
	return none.ColumnTypes()
}

func (u Upsert) refuseValue(row Row, column int, reason string) error {
	cause := fmt.Errorf("column %q cannot take %s, since %s", u.columns()[column], describe(row[column]), reason)
	return stream.Permanent(&refusal{u, []Row{row}, cause})
}
