//go:build real

package sqlsink_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/stream"
)

const (
	key = "job/sink"
	// patience bounds retries. Only a failing test reaches it.
	patience = 2 * time.Minute
)

// A database is one test's own. It starts with the table "numbers".
type database struct {
	*sql.DB
	t       *testing.T
	url     string
	dialect sqlsink.Dialect
}

func newDatabase(t *testing.T, dialect sqlsink.Dialect) database {
	d := database{t: t, dialect: dialect}
	d.url = pick(d, testserver.MySQL, testserver.Postgres)(t)
	d.DB = testserver.SQL(t, d.url)
	d.exec("CREATE TABLE numbers (n INT NOT NULL CHECK (n >= 0))")
	return d
}

var dialects = map[string]sqlsink.Dialect{"MySQL": sqlsink.MySQL, "Postgres": sqlsink.Postgres}

func onEach(t *testing.T, test func(*testing.T, database)) {
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) { test(t, newDatabase(t, dialect)) })
	}
}

func pick[T any](d database, mysql, postgres T) T {
	if d.dialect == sqlsink.MySQL {
		return mysql
	}
	return postgres
}

func (d database) exec(statements ...string) {
	d.t.Helper()
	testserver.Exec(d.t, d.DB, statements...)
}

func (d database) scalar(query string) (value string) {
	d.t.Helper()
	require.NoError(d.t, d.QueryRowContext(d.t.Context(), query).Scan(&value))
	return value
}

func (d database) sum() int {
	return testserver.Counts(d.t, d.DB, "SELECT 'sum', COALESCE(SUM(n), 0) FROM numbers")["sum"]
}

// reopened returns the same database through another pool and a changed URL.
func (d database) reopened(change func(*url.URL)) database {
	address, err := url.Parse(d.url)
	require.NoError(d.t, err)
	change(address)
	d.DB = testserver.SQL(d.t, address.String())
	return d
}

// insert is the write function of a sink onto "numbers".
func (d database) insert(ctx context.Context, tx *sql.Tx, batch stream.Batch[int]) error {
	for _, n := range batch.Records {
		if _, err := tx.ExecContext(ctx, "INSERT INTO numbers VALUES ("+pick(d, "?", "$1")+")", n); err != nil {
			return err
		}
	}
	return nil
}

func (d database) sink() *sqlsink.Sink[int] { return sqlsink.New(d.DB, d.dialect, d.insert) }

// started returns a sink, ready to write, that inserts and then calls after.
func (d database) started(after func(*sql.Tx) error) *sqlsink.Sink[int] {
	d.t.Helper()
	sink := sqlsink.New(d.DB, d.dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[int]) error {
		if err := d.insert(ctx, tx, batch); err != nil {
			return err
		}
		return after(tx)
	})
	_, err := sink.Ledger(d.t.Context(), key)
	require.NoError(d.t, err)
	return sink
}

func nothing(*sql.Tx) error { return nil }

func executing(statement string, args ...any) func(*sql.Tx) error {
	return func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	}
}

// first is the first batch under a ledger key.
func first(key string, records ...int) stream.Batch[int] {
	return stream.Batch[int]{Records: records, Ledger: stream.LedgerSwap{Key: key, New: []byte("first")}}
}

// requireUnwritten checks that the first batch has left no trace.
func (d database) requireUnwritten() {
	d.t.Helper()
	ledger, err := d.sink().Ledger(d.t.Context(), key)
	require.NoError(d.t, err)
	require.Nil(d.t, ledger)
	require.Zero(d.t, d.sum())
}

// persist repeats a call as a job would.
func persist(t *testing.T, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return retry.Do(ctx, slog.New(slog.NewTextHandler(t.Output(), nil)), "a call", func() error {
		err := call(ctx)
		if errors.Is(err, stream.ErrLedgerConflict) {
			return stream.Permanent(err)
		}
		return err
	})
}
