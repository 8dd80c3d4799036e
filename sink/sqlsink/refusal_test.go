//go:build real

package sqlsink_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

func same(row sqlsink.Row) sqlsink.Row { return row }

// replacing is an upsert into the table t, whose columns are k and v.
func (d database) replacing() sqlsink.Upsert {
	return sqlsink.Upsert{Dialect: d.dialect, Table: "t", Key: []string{"k"}, Replace: []string{"v"}}
}

// throughExec returns a sink that runs an upsert in a function.
func (d database) throughExec(u sqlsink.Upsert) *sqlsink.Sink[sqlsink.Row] {
	return sqlsink.New(d.DB, d.dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[sqlsink.Row]) error {
		return u.Exec(ctx, tx, batch.Records, same)
	})
}

// write gives a new sink one batch.
func (d database) write(sink *sqlsink.Sink[sqlsink.Row], rows ...sqlsink.Row) error {
	d.t.Helper()
	key := testserver.Name()
	_, err := sink.Ledger(d.t.Context(), key)
	require.NoError(d.t, err)
	return sink.Write(d.t.Context(), stream.Batch[sqlsink.Row]{Records: rows, Ledger: stream.LedgerSwap{Key: key, New: []byte("first")}})
}

func TestTheErrorNamesTheRefusedRowAndTheBatchsRanges(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v VARCHAR(9))")
		h, bad := streamtest.New(stream.Config{}), pick(d, "far too long", "a\x00b")
		t.Cleanup(h.Crash)
		in := h.Input[int]()
		deploy := func() {
			h.Deploy(func(job *stream.Job) {
				job.Read("in", in).Write("out", d.replacing().Sink(d.DB, func(n int) sqlsink.Row {
					if n == 1234 {
						return sqlsink.Row{fmt.Sprint("k", n), bad}
					}
					return sqlsink.Row{fmt.Sprint("k", n), "good"}
				}))
			})
		}
		deploy()
		for n := range 2000 {
			in.Add(n)
		}
		err := h.Tick()
		require.ErrorContains(t, err, `the row with k = "k1234"`)
		assert.Regexp(t, `the batch read "in", partition ".*", offsets 0 to 2000`, err)
		assert.ErrorContains(t, err, "change the column, or correct or leave out such rows")
		assert.Equal(t, "0", d.scalar("SELECT COUNT(*) FROM t"))

		if d.dialect == sqlsink.MySQL {
			d.exec("ALTER TABLE t MODIFY v VARCHAR(99)")
		} else {
			bad = "ab"
		}
		deploy()
		require.NoError(t, h.Tick())
		assert.Equal(t, "2000", d.scalar("SELECT COUNT(*) FROM t"))
	})
}

func TestTheRefusedRowIsFoundAfterTheFunctionsOwnStatements(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE parents (id INT PRIMARY KEY)", "CREATE TABLE t (k INT PRIMARY KEY, v INT, FOREIGN KEY (v) REFERENCES parents (id))")
		sink := sqlsink.New(d.DB, d.dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[sqlsink.Row]) error {
			if _, err := tx.ExecContext(ctx, "INSERT INTO parents VALUES (1)"); err != nil {
				return err
			}
			return d.replacing().Exec(ctx, tx, batch.Records, same)
		})
		requirePermanent(t, d.write(sink, sqlsink.Row{1, 1}, sqlsink.Row{2, 1}, sqlsink.Row{3, 9}, sqlsink.Row{4, 1}), "the row with k = 3")
		assert.Equal(t, "0", d.scalar("SELECT COUNT(*) FROM parents"))
	})
}

func TestNoRowIsBlamedForAMissingTable(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		err := d.write(d.throughExec(d.replacing()), sqlsink.Row{1, 1})
		requirePermanent(t, err, "exist")
		assert.NotContains(t, err.Error(), "the row")
	})
}

func TestARefusedKeyIsShownAsShortPlainText(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v INT)")
		err := d.write(d.throughExec(d.replacing()), sqlsink.Row{"a", 1}, sqlsink.Row{"\x1b[2J" + strings.Repeat("x", 5000), 1})
		requirePermanent(t, err, `the row with k = "\x1b[2Jxxx`)
		assert.Less(t, len(err.Error()), 500)
	})
}

func year(n int) time.Time { return time.Date(n, 1, 2, 3, 4, 5, 0, time.UTC) }

func TestAValueThatWouldBeStoredAsAnotherEndsTheRun(t *testing.T) {
	type celsius float32
	onEach(t, func(t *testing.T, d database) {
		timestamp := pick(d, "DATETIME", "TIMESTAMPTZ")
		for _, c := range []struct {
			column    string
			good, bad any
		}{
			{"DECIMAL(8,2)", 0.1 + 0.2, math.Inf(1)},
			{pick(d, "DECIMAL(8,2)", "INT"), 1.0, math.NaN()},
			{pick(d, "DECIMAL(8,2)", "INT"), 1.0, new(celsius(math.NaN()))},
			{"BIGINT", 1.0, math.NaN()},
			{"BIGINT", 1.0, math.Inf(-1)},
			{"BIGINT", -float64(1 << 63), float64(1 << 63)},
			{"INT", 3.0, 2.9},
			{"INT", "3", json.Number("2.9")},
			{"INT", "-3", "-.5"},
			{pick(d, "INT", "INT[]"), pick[any](d, "3.0", []float64{1, 2}), pick[any](d, "25e-1", []float64{1, 1.5})},
			{pick(d, "BIGINT UNSIGNED", "BIGINT"), pick(d, 1e19, 1e18), float64(1 << 64)},
			{pick(d, "INT UNSIGNED", "INT"), 3.0, 2.9},
			{"FLOAT4", float32(1e38), -1e300},
			{"SMALLINT", 3, sql.NullFloat64{Float64: 0.5, Valid: true}},
			{timestamp, year(9999), year(pick(d, 10000, 300000))},
			{timestamp, year(2026), year(586600)},
			{"DATE", year(2026), year(11761000)},
		} {
			t.Run(c.column, func(t *testing.T) {
				d := d.reopened(func(*url.URL) {}) // a driver remembers the types of the last table
				d.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (k INT PRIMARY KEY, v "+c.column+")")
				require.NoError(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{1, c.good}))
				requirePermanent(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{2, c.good}, sqlsink.Row{3, c.bad}), "the row with k = 3")
				assert.Equal(t, "1", d.scalar("SELECT COUNT(*) FROM t"))
			})
		}
	})
}

func TestPostgresKeepsANaNWhereItCan(t *testing.T) {
	d := newDatabase(t, sqlsink.Postgres)
	d.exec("CREATE TABLE t (k INT PRIMARY KEY, v DECIMAL(8,2))")
	require.NoError(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{1, math.NaN()}))
	assert.Equal(t, "NaN", d.scalar("SELECT v FROM t"))
}

func TestPostgresKeepsAnInfinityInAReal(t *testing.T) {
	d := newDatabase(t, sqlsink.Postgres)
	d.exec("CREATE TABLE t (k INT PRIMARY KEY, v REAL)")
	require.NoError(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{1, math.Inf(1)}))
	assert.Equal(t, "Infinity", d.scalar("SELECT v::TEXT FROM t"))
}

func TestAYearOutOfRangeInTheFunctionsOwnStatementEndsTheRun(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("CREATE TABLE t (v DATETIME)")
	requirePermanent(t, d.started(executing("INSERT INTO t VALUES (?)", year(10000))).Write(t.Context(), first(key)), "year")
}

func TestAServerThatIsNotStrictCutsNoValueShort(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL).reopened(func(u *url.URL) { u.RawQuery = "sql_mode=''" })
	d.SetMaxOpenConns(1)
	d.exec("CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(3))")
	requirePermanent(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{1, "long"}), "too long")
	requirePermanent(t, d.started(executing("INSERT INTO t VALUES (1, 'long')")).Write(t.Context(), first(key)), "too long")
	assert.Empty(t, d.scalar("SELECT @@sql_mode"), "the pool's other users keep their setting")
}

func TestKeysThatOnlyTheCollationEquatesAreNotMerged(t *testing.T) {
	for held, offered := range map[string]string{"Go": "go", "🍣": "🍺", "a": "a "} {
		d := newDatabase(t, sqlsink.MySQL)
		d.exec("CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT)")
		require.NoError(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{held, 0}, sqlsink.Row{held, 1}))
		rows := []sqlsink.Row{{"other", 2}, {offered, 3}}
		err := d.write(d.throughExec(d.replacing()), rows...)
		requirePermanent(t, err, fmt.Sprintf("the row with k = %q", offered))
		require.ErrorContains(t, err, "VARBINARY")

		d.exec("ALTER TABLE t MODIFY k VARBINARY(36)")
		require.NoError(t, d.write(d.throughExec(d.replacing()), rows...))
		assert.Equal(t, map[string]int{held: 1, "other": 2, offered: 3}, testserver.Counts(t, d.DB, "SELECT k, v FROM t"))
	}
}

func TestAClashOnAnotherIndexDoesNotChangeAnotherKeysRow(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (k INT PRIMARY KEY, v INT UNIQUE)")
		requirePermanent(t, d.write(d.throughExec(d.replacing()), sqlsink.Row{1, 7}, sqlsink.Row{2, 7}), "the row with k = 2")
	})
}

func TestAnUpsertInAFunctionAddsNoEarlyUpdate(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("CREATE TABLE t (k INT PRIMARY KEY, v INT)")
	upsert := sqlsink.Upsert{Dialect: d.dialect, Table: "t", Key: []string{"k"}, Add: []string{"v"}}
	h, skipsEarly := streamtest.New(stream.Config{}), false
	t.Cleanup(h.Crash)
	h.Skip(time.Hour)
	in := h.Input[int64]()
	h.Deploy(func(job *stream.Job) {
		timely, late := job.Read("in", in).EventTime("time", func(s int64) time.Time { return time.Unix(s, 0) }, stream.Waiting{})
		late.Count()
		sums := timely.MapToPair(func(int64) (int, int) { return 7, 1 }).ReduceByKeyAndWindow("minutes", stream.Sum, window.Tumbling(time.Minute).WithEarlyUpdates())
		sums.Write("out", sqlsink.New(d.DB, d.dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[stream.Pair[int, int]]) error {
			if skipsEarly && batch.Early {
				return nil
			}
			return upsert.Exec(ctx, tx, batch.Records, func(p stream.Pair[int, int]) sqlsink.Row { return sqlsink.Row{p.Key, p.Value} })
		}))
	})
	in.Add(10, 20)
	require.ErrorContains(t, h.Tick(), `early update of "minutes"`)

	skipsEarly = true
	in.Add(30, 200)
	require.NoError(t, h.Tick())
	require.NoError(t, h.Tick())
	assert.Equal(t, map[string]int{"7": 3}, testserver.Counts(t, d.DB, "SELECT k, v FROM t"))
}
