package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/weirstream/weir/stream"
)

// checkValues refuses a row with a value that the driver or the server would
// silently store as another.
func (u Upsert) checkValues(ctx context.Context, tx *sql.Tx, rows []Row) error {
	fractional := make([]Row, len(u.columns())) // for each column, a row whose float is no int64
	for _, row := range rows {
		for i, value := range row {
			value = floatOrTime(value)
			if value == nil {
				continue
			}
			if err := dialects[u.Dialect].checkValue(value); err != nil {
				return u.refuseValue(row, i, err.Error())
			}
			if f, ok := value.(float64); ok && fractional[i] == nil && !isInt64(f) {
				fractional[i] = row
			}
		}
	}
	return u.checkIntegerColumns(ctx, tx, fractional)
}

// floatOrTime returns a value as a float64 or a time.Time, or nil if it is neither.
func floatOrTime(value any) any {
	switch value.(type) {
	case nil, string, []byte, int, int64, bool: // the commonest, without reflection
		return nil
	}
	switch value = plain(value); value.(type) {
	case float64, time.Time:
		return value
	}
	return nil
}

func isInt64(f float64) bool { return f == math.Trunc(f) && f >= -(1<<63) && f < 1<<63 }

// checkYear refuses a time outside the years from first to last.
func checkYear(value any, first, last int) error {
	if t, ok := value.(time.Time); ok && (t.UTC().Year() < first || t.UTC().Year() > last) {
		return fmt.Errorf("the database holds only the years %d to %d", first, last)
	}
	return nil
}

// checkIntegerColumns refuses each row of fractional whose column holds integers.
// MySQL would round its value, and PostgreSQL's driver would cut it short.
func (u Upsert) checkIntegerColumns(ctx context.Context, tx *sql.Tx, fractional []Row) error {
	var indexes []int
	var names []string
	for i, column := range u.columns() {
		if fractional[i] != nil {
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
	if n := slices.IndexFunc(types, holdsIntegers); n >= 0 {
		return u.refuseValue(fractional[indexes[n]], indexes[n], "the column holds only integers that fit it")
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

var integerType = regexp.MustCompile(`^(UNSIGNED )?(TINY|SMALL|MEDIUM|BIG)?INT[248]?$`)

func holdsIntegers(column *sql.ColumnType) bool {
	return integerType.MatchString(column.DatabaseTypeName())
}

func (u Upsert) refuseValue(row Row, column int, reason string) error {
	cause := fmt.Errorf("column %q cannot take %s, since %s", u.columns()[column], describe(row[column]), reason)
	return stream.Permanent(&refusal{u, []Row{row}, cause})
}
