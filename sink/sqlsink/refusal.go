package sqlsink

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/stream"
)

// A refusal is an upsert's failure that was caused by one of the given rows.
type refusal struct {
	upsert Upsert
	rows   []Row
	cause  error
}

func (r *refusal) Unwrap() error { return r.cause }

// Error puts the cause first, so that text in a key cannot be mistaken for the server's error code.
func (r *refusal) Error() string {
	culprit := fmt.Sprintf("one of %d rows", len(r.rows))
	if len(r.rows) == 1 {
		culprit = "the row with " + r.upsert.describeKey(r.rows[0])
	}
	return fmt.Sprintf("%v, in %s; change the column, or correct or leave out such rows", r.cause, culprit)
}

// blame wraps a statement's error in a refusal, if one of its rows is at fault.
func (u Upsert) blame(rows []Row, err error) error {
	switch {
	case isKeyClash(err):
		return &refusal{u, rows, errKeyClash}
	case sqlcheck.BadValue(err):
		return &refusal{u, rows, err}
	}
	return err
}

func (u Upsert) describeKey(row Row) string {
	parts := make([]string, len(u.Key))
	for i, column := range u.Key {
		parts[i] = column + " = " + describe(row[i])
	}
	return strings.Join(parts, " and ")
}

// describe returns the start of a value, as text that is safe in a terminal.
func describe(value any) string {
	switch value := plain(value).(type) {
	case nil:
		return "NULL"
	case string, []byte:
		return fmt.Sprintf("%.100q", value)
	default:
		return terminal.Escape(fmt.Sprintf("%.100s", fmt.Sprint(value)))
	}
}

var errNoRowRefused = errors.New("no row was refused")

// pinpoint narrows a refusal of several rows down to one, and returns any other
// error as it is. A server does not say which row it refused, and PostgreSQL takes
// no more statements after an error. So the batch is run again, in a transaction
// that is always rolled back, with a statement for each suspect row.
func (s *database) pinpoint(ctx context.Context, swap stream.LedgerSwap, write func(context.Context, *sql.Tx) error, err error) error {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || len(refused.rows) == 1 {
		return err
	}
	searching := context.WithValue(ctx, suspectsKey{}, refused.suspects())
	again := s.swap(ctx, swap, func(tx *sql.Tx) error {
		return cmp.Or(write(searching, tx), errNoRowRefused)
	})
	if found, ok := errors.AsType[*refusal](again); ok && len(found.rows) == 1 {
		return again
	}
	return err
}

// suspects holds the identities of the keys whose rows are sent in a statement each. A context
// carries it under suspectsKey while pinpoint looks for a refused row.
type (
	suspects    map[string]bool
	suspectsKey struct{}
)

func (r *refusal) suspects() suspects {
	keys := make(suspects, len(r.rows))
	for _, row := range r.rows {
		keys[identity(row[:len(r.upsert.Key)])] = true
	}
	return keys
}

// nextStatement returns the rows, from the start, that go in one statement.
func (u Upsert) nextStatement(ctx context.Context, rows []Row) []Row {
	rows = rows[:fitting(rows)]
	keys, searching := ctx.Value(suspectsKey{}).(suspects)
	if !searching {
		return rows
	}
	first := slices.IndexFunc(rows, func(row Row) bool { return keys[identity(row[:len(u.Key)])] })
	if first < 0 {
		return rows
	}
	return rows[:max(first, 1)]
}
