//go:build real

package sqlsink_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sqlsink"
)

func TestAFunctionGetsWholeBatchesUnlessItIsSplit(t *testing.T) {
	whole := database{}.sink()
	assert.True(t, whole.Split().WithIdleTimeout(time.Minute).Splits())
	assert.False(t, whole.Splits())
}

// No call is retried, so a deadlock or a lost race for the ledger's table fails it.
func TestShardsThatShareKeysDoNotDeadlock(t *testing.T) {
	const shards, keys = 4, 1500 // more than one statement holds
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
		sink := sqlsink.Upsert{Dialect: d.dialect, Table: "t", Key: []string{"id"}, Add: []string{"n"}}.
			Sink(d.DB, func(id int) sqlsink.Row { return sqlsink.Row{id, 1} })
		require.True(t, sink.Splits())
		var writers errgroup.Group
		for shard := range shards {
			writers.Go(func() error {
				batch := first(fmt.Sprint(key, shard), rand.Perm(keys)...)
				if _, err := sink.Ledger(t.Context(), batch.Ledger.Key); err != nil {
					return err
				}
				return sink.Write(t.Context(), batch)
			})
		}
		require.NoError(t, writers.Wait())
		assert.Equal(t, map[string]int{fmt.Sprint(shards): keys}, testserver.Counts(t, d.DB, "SELECT n, COUNT(*) FROM t GROUP BY n"))
	})
}

func TestAnUpsertSinkKeepsTheOrderOfAKeysRows(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
		sink := sqlsink.Upsert{Dialect: d.dialect, Table: "t", Key: []string{"id"}, Replace: []string{"n"}}.
			Sink(d.DB, func(n int) sqlsink.Row { return sqlsink.Row{n % 2, n} })
		_, err := sink.Ledger(t.Context(), key)
		require.NoError(t, err)
		require.NoError(t, sink.Write(t.Context(), first(key, 5, 4, 9, 8, 3, 6)))
		assert.Equal(t, map[string]int{"0": 6, "1": 3}, testserver.Counts(t, d.DB, "SELECT id, n FROM t"))
	})
}
