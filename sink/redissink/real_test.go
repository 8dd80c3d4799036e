//go:build real

package redissink_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
)

func TestCluster(t *testing.T) {
	t.Parallel()
	client := connect(t, "redis+cluster://"+daemon.StartCluster(t)[0].Addr)
	runSuite(t, client)

	w := newWriter(t, client, boards)
	require.NoError(t, w.write(row{"{oslo}", "rain", 1}, row{"{rome}", "sun", 2}))
	require.NoError(t, w.write(row{"{rome}", "sun", 3}))
	assert.EqualValues(t, 1, client.Exists(t.Context(), w.prefix+"{oslo}", w.prefix+"{rome}").Val())

	for _, prefix := range []string{"hot:", "{}{hot}:", "{hot:"} {
		_, err := boards(client, prefix).Ledger(t.Context(), "job/sink")
		requirePermanent(t, err, "put a hash tag")
	}
}

func TestAnEvictingServerIsRefused(t *testing.T) {
	server := daemon.StartRedis(t, "maxmemory-policy allkeys-lfu")
	_, err := counters(server.Client, "hot:").Ledger(t.Context(), "job/sink")
	requirePermanent(t, err, "allkeys-lfu")
}

func TestAFullServerTakesABatchWholeOrNotAtAll(t *testing.T) {
	server := daemon.StartRedis(t)
	w := newWriter(t, server.Client, boards)
	require.NoError(t, w.write(row{"oslo", "rain", 1}))
	large := make([]row, 20000)
	for i := range large {
		large[i] = row{"rome", strconv.Itoa(i), i}
	}

	server.Do("CONFIG SET maxmemory 1")
	err := w.write(large...)
	require.ErrorContains(t, err, "raise maxmemory")
	assert.False(t, retry.IsPermanent(err))
	assert.Equal(t, []row{{"oslo", "rain", 1}}, w.output())

	server.Do("CONFIG SET maxmemory 0")
	require.NoError(t, w.write(large...))
	assert.Equal(t, large, w.output())
}

// The commands are those that docs/redis.md lists.
func TestEachPermissionIsNeededAndTogetherTheySuffice(t *testing.T) {
	server := daemon.StartRedis(t)
	for name, needs := range map[string]string{"hashes": "hset", "counters": "hget hincrby", "boards": "zadd del sadd smembers"} {
		commands := strings.Fields("set type " + needs)
		grant := "ACL SETUSER " + name + " reset on >secret ~weir:* ~{weir-test-* +ping +info +eval +evalsha +get +" + strings.Join(commands, " +")
		server.Do(grant)
		w := newWriter(t, connect(t, "redis://"+name+":secret@"+server.Addr), constructors[name])
		require.NoError(t, w.write(row{"oslo", "rain", 1}), name)

		for _, command := range commands {
			server.Do(grant + " -" + command)
			requirePermanent(t, w.write(row{"oslo", "rain", 2}), "ACL SETUSER")
			assert.Equal(t, []row{{"oslo", "rain", 1}}, (&writer[row]{t: t, client: server.Client, prefix: w.prefix}).output(), command)
		}
	}
}
