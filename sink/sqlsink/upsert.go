package sqlsink

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/stream"
)

// An Upsert inserts rows many at a time, and updates those whose key exists.
// Names are quoted, so on PostgreSQL their case matters.
type Upsert struct {
	Dialect Dialect
	// Table is "table" or "schema.table".
	Table string
	// Key is the columns of the table's primary key, or of a unique index.
	Key []string
	// Replace is the columns in which a new value replaces the stored one.
	Replace []string
	// Add is the columns in which a new value is added to the stored one. As
	// in SUM, a NULL adds nothing.
	Add []string
}

// A Row holds the values of an [Upsert]'s columns: Key, then Replace, then Add.
// They reach the server as parameters.
type Row []any

// Exec upserts a row for each record. Rows with the same key apply in order. On
// PostgreSQL each repeat of a key costs a statement, so reduce by key first.
//
// A value that the table would store as another, such as 2.9 in an integer column,
// ends the run. Pass the context that the sink gave, and the error names the key of
// a row that is refused.
func (u Upsert) Exec[T any](ctx context.Context, tx *sql.Tx, records []T, row func(T) Row) error {
	return u.run(ctx, tx, rowsOf(records, row))
}

// Sink returns a sink that upserts a row for each record, and that is already
// [Sink.Split]. It sorts rows by key, so that shards which share keys lock them in
// one order. A key's own rows keep their order within a shard.
func (u Upsert) Sink[T any](db *sql.DB, row func(T) Row) *Sink[T] {
	sink := New(db, u.Dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[T]) error {
		return u.run(ctx, tx, byKey(rowsOf(batch.Records, row), len(u.Key)))
	})
	sink.splits = true
	sink.adds = len(u.Add) > 0
	return sink
}

func rowsOf[T any](records []T, row func(T) Row) []Row {
	rows := make([]Row, len(records))
	for i, record := range records {
		rows[i] = row(record)
	}
	return rows
}

func (u Upsert) run(ctx context.Context, tx *sql.Tx, rows []Row) error {
	err := u.check(ctx, tx, rows)
	if err == nil {
		err = u.send(ctx, tx, rows)
	}
	if err != nil {
		return fmt.Errorf("upsert into %q: %w", u.Table, err)
	}
	return nil
}

func (u Upsert) check(ctx context.Context, tx *sql.Tx, rows []Row) error {
	if err := u.validate(rows); err != nil {
		return stream.Permanent(err)
	}
	if err := stream.CheckAdding(ctx); err != nil && len(u.Add) > 0 && len(rows) > 0 {
		return err
	}
	return u.checkValues(ctx, tx, rows)
}

func (u Upsert) send(ctx context.Context, tx *sql.Tx, rows []Row) error {
	for _, pass := range dialects[u.Dialect].passes(rows, len(u.Key)) {
		for len(pass) > 0 {
			some := u.nextStatement(ctx, pass)
			if _, err := tx.ExecContext(ctx, u.statement(len(some)), slices.Concat(some...)...); err != nil {
				return u.blame(some, err)
			}
			pass = pass[len(some):]
		}
	}
	return nil
}

func (u Upsert) columns() []string { return slices.Concat(u.Key, u.Replace, u.Add) }

func (u Upsert) validate(rows []Row) error {
	if dialects[u.Dialect] == nil || u.Table == "" || len(u.Key) == 0 {
		return errors.New("set its Dialect, Table and Key")
	}
	columns := u.columns()
	for _, row := range rows {
		if len(row) != len(columns) {
			return fmt.Errorf("a row has %d values; give one for each of %q", len(row), columns)
		}
	}
	return nil
}

// These are the limits of one statement.
const (
	maxRows       = 1024
	maxParameters = 1<<16 - 1 // Both protocols count parameters in 16 bits.
	maxBytes      = 1 << 20   // This is well under MySQL's max_allowed_packet.
)

// fitting returns how many of rows go in the next statement. It is a power of
// two, or else a driver's cache would fill with a statement for every size.
func fitting(rows []Row) int {
	rows = rows[:min(len(rows), maxRows, maxParameters/len(rows[0]))]
	n, size := 0, 0
	for ; n < len(rows) && size < maxBytes; n++ {
		size += rows[n].size()
	}
	return 1 << (bits.Len(uint(max(n, 1))) - 1)
}

// size counts the bytes of the values that can be long.
func (r Row) size() (n int) {
	for _, value := range r {
		switch value := plain(value).(type) {
		case string:
			n += len(value)
		case []byte:
			n += len(value)
		}
	}
	return n
}

// plain returns a value without its pointers and named types, as drivers see it.
func plain(value any) any {
	if converted, err := driver.DefaultParameterConverter.ConvertValue(value); err == nil {
		return converted
	}
	return value
}
