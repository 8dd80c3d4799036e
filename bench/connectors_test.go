//go:build real

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink"
	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
)

// eachSize runs a benchmark of everything in a map, on batches of three sizes.
func eachSize[T any](b *testing.B, all map[string]T, run func(b *testing.B, subject T, d draw)) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, n := range []int{10, 10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) { run(b, all[name], draw{N: n}) })
		}
	}
}

// BenchmarkStores times a batch that changes every key of a state.
func BenchmarkStores(b *testing.B) {
	eachSize(b, map[string]func(testing.TB) string{
		"folder": testing.TB.TempDir, "Redis": testserver.Redis, "MySQL": testserver.MySQL,
		"PostgreSQL": testserver.Postgres, "ZooKeeper": testserver.ZooKeeper, "HBase": testserver.HBase,
	}, func(b *testing.B, address func(testing.TB) string, d draw) {
		store, err := storeurl.Open(address(b))
		require.NoError(b, err)
		j := newKeyedJob(b, store, keepTotals)
		j.tick(d)
		j.timeTicks(d)
	})
}

// BenchmarkSinks times a batch of distinct keys, with a checkpoint in memory.
func BenchmarkSinks(b *testing.B) {
	eachSize(b, map[string]func(*testing.B) stream.Sink[count]{
		"Text":      func(*testing.B) stream.Sink[count] { return sink.Text(io.Discard, countKey) },
		"JSONLines": func(*testing.B) stream.Sink[count] { return sink.JSONLines[count](io.Discard) },
		"TextFiles": func(b *testing.B) stream.Sink[count] {
			return sink.TextFiles(filepath.Join(b.TempDir(), "out"), ".txt", countKey)
		},
		"Hashes": func(b *testing.B) stream.Sink[count] {
			return redissink.Hashes(redisClient(b), testserver.Name(), func(c count) (string, map[string]string) {
				return c.Key, map[string]string{"n": strconv.Itoa(c.Value)}
			})
		},
		"Counters": func(b *testing.B) stream.Sink[count] {
			return redissink.Counters(redisClient(b), testserver.Name(), func(c count) (string, string, int) { return "all", c.Key, c.Value })
		},
		"Leaderboard": func(b *testing.B) stream.Sink[count] {
			return redissink.Leaderboard(redisClient(b), testserver.Name(), func(c count) (string, float64) { return c.Key, float64(c.Value) })
		},
		"MySQL":      func(b *testing.B) stream.Sink[count] { return upserts(b, testserver.MySQL(b), sqlsink.MySQL) },
		"PostgreSQL": func(b *testing.B) stream.Sink[count] { return upserts(b, testserver.Postgres(b), sqlsink.Postgres) },
	}, func(b *testing.B, open func(*testing.B) stream.Sink[count], d draw) {
		out := open(b)
		j := newKeyedJob(b, state.Memory(), func(s counts) counts { s.Write(testserver.Name(), out); return s })
		j.tick(d)
		j.timeTicks(d)
	})
}

func countKey(c count) string { return c.Key }

func redisClient(b *testing.B) redis.UniversalClient {
	client, err := redisstore.NewClient(testserver.Redis(b))
	require.NoError(b, err)
	b.Cleanup(func() { _ = client.Close() })
	return client
}

func upserts(b *testing.B, address string, dialect sqlsink.Dialect) stream.Sink[count] {
	db, table := testserver.SQL(b, address), testserver.SQLName()
	testserver.Exec(b, db, "CREATE TABLE "+table+" (word VARCHAR(40) PRIMARY KEY, n BIGINT)")
	totals := sqlsink.Upsert{Dialect: dialect, Table: table, Key: []string{"word"}, Add: []string{"n"}}
	return sqlsink.New(db, dialect, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[count]) error {
		return totals.Exec(ctx, tx, batch.Records, func(c count) sqlsink.Row { return sqlsink.Row{c.Key, c.Value} })
	})
}
