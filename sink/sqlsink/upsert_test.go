//go:build real

package sqlsink_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sqlsink"
)

func (d database) upsert(u sqlsink.Upsert, rows ...sqlsink.Row) {
	d.t.Helper()
	tx, err := d.BeginTx(d.t.Context(), nil)
	require.NoError(d.t, err)
	defer tx.Rollback() //nolint:errcheck // it matters only if the test has failed
	u.Dialect = d.dialect
	require.NoError(d.t, u.Exec(d.t.Context(), tx, rows, func(row sqlsink.Row) sqlsink.Row { return row }))
	require.NoError(d.t, tx.Commit())
}

func TestUpsertMatchesApplyingEachRowInTurn(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (a VARCHAR(9), b INT, latest INT, total INT, PRIMARY KEY (a, b))")
		upsert := sqlsink.Upsert{Table: "t", Key: []string{"a", "b"}, Replace: []string{"latest"}, Add: []string{"total"}}
		latest, total := map[string]int{}, map[string]int{}
		for _, size := range []int{0, 1, 7, 5000} {
			var rows []sqlsink.Row
			for i := range size {
				a, b := fmt.Sprint("k", i*i%1009), i%3
				rows = append(rows, sqlsink.Row{a, b, i, i})
				latest[fmt.Sprint(a, "/", b)] = i
				total[fmt.Sprint(a, "/", b)] += i
			}
			d.upsert(upsert, rows...)
			assert.Equal(t, latest, testserver.Counts(t, d.DB, "SELECT CONCAT(a, '/', b), latest FROM t"))
			assert.Equal(t, total, testserver.Counts(t, d.DB, "SELECT CONCAT(a, '/', b), total FROM t"))
		}
	})
}

func TestUpsertKnowsOneKeyInSeveralForms(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (id INT, at " + pick(d, "DATETIME", "TIMESTAMPTZ") + ", n INT, PRIMARY KEY (id, at))")
		at := time.Unix(1e9, 0).UTC()
		d.upsert(sqlsink.Upsert{Table: "t", Key: []string{"id", "at"}, Add: []string{"n"}},
			sqlsink.Row{7, at, 1}, sqlsink.Row{new(uint8(7)), at.In(time.FixedZone("", 3600)), 2})
		assert.Equal(t, map[string]int{"7": 3}, testserver.Counts(t, d.DB, "SELECT id, n FROM t"))
	})
}

func TestUpsertAddsToAndWithNull(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
		d.upsert(sqlsink.Upsert{Table: "t", Key: []string{"id"}}, sqlsink.Row{1}, sqlsink.Row{1})
		d.upsert(sqlsink.Upsert{Table: "t", Key: []string{"id"}, Add: []string{"n"}}, sqlsink.Row{1, 5}, sqlsink.Row{1, nil})
		assert.Equal(t, map[string]int{"1": 5}, testserver.Counts(t, d.DB, "SELECT id, n FROM t"))
	})
}

func TestUpsertTakesAnyNameAndValue(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		const odd, value = "a\"b`c; %s ?", `'); -- \ $1 ? 热搜`
		quoted := pick(d, "`a\"b``c; %s ?`", "\"a\"\"b`c; %s ?\"")
		order, schema := pick(d, "`order`", `"order"`), d.scalar(pick(d, "SELECT DATABASE()", "SELECT current_schema"))
		d.exec(fmt.Sprintf("CREATE TABLE %s (%s VARCHAR(40) PRIMARY KEY, %[1]s INT)", quoted, order))
		d.upsert(sqlsink.Upsert{Table: schema + "." + odd, Key: []string{"order"}, Add: []string{odd}}, sqlsink.Row{value, 1}, sqlsink.Row{value, 2})
		assert.Equal(t, map[string]int{value: 3}, testserver.Counts(t, d.DB, "SELECT * FROM "+quoted))
	})
}

func TestUpsertStaysUnderTheParameterLimit(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		columns, rows := make([]string, 64), make([]sqlsink.Row, 1024) // one parameter too many
		for i := range columns {
			columns[i] = fmt.Sprint("c", i)
		}
		for i := range rows {
			rows[i] = slices.Repeat(sqlsink.Row{i}, len(columns))
		}
		d.exec("CREATE TABLE t (" + strings.Join(columns, " INT, ") + " INT, PRIMARY KEY (c0))")
		d.upsert(sqlsink.Upsert{Table: "t", Key: columns[:1], Replace: columns[1:]}, rows...)
		assert.Equal(t, "1024", d.scalar("SELECT COUNT(*) FROM t WHERE c0 = c63"))
	})
}

func TestUpsertStaysUnderThePacketLimit(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("CREATE TABLE t (id INT PRIMARY KEY, body LONGBLOB)")
	rows, body := make([]sqlsink.Row, 1024), make([]byte, 20_000) // over MariaDB's 16 MiB
	for i := range rows {
		rows[i] = sqlsink.Row{i, body}
	}
	d.upsert(sqlsink.Upsert{Table: "t", Key: []string{"id"}, Replace: []string{"body"}}, rows...)
	assert.Equal(t, "20480000", d.scalar("SELECT SUM(LENGTH(body)) FROM t"))
}
