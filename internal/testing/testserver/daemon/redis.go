package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Redis is a redis-server, with a client that is logged in as its default user.
type Redis struct {
	*Daemon
	Client     *redis.Client
	Port, Addr string
}

// Durable is the setting with which a Redis loses nothing when it is killed.
const Durable = "appendonly yes\nappendfsync always"

// StartRedis starts a server with these lines of redis.conf, and no snapshots.
func StartRedis(t testing.TB, settings ...string) *Redis {
	t.Helper()
	return startRedis(t, "Ready to accept connections", append(settings, `save ""`, "repl-diskless-sync-delay 0"))
}

// StartSentinel starts a sentinel that knows master as "main". It fails over
// only when it is told to, so a slow machine cannot set it off.
func StartSentinel(t testing.TB, master *Redis, settings ...string) *Redis {
	t.Helper()
	monitor := []string{"sentinel monitor main 127.0.0.1 " + master.Port + " 1", "sentinel down-after-milliseconds main 600000"}
	return startRedis(t, "+monitor", append(monitor, settings...), "--sentinel")
}

func startRedis(t testing.TB, ready string, settings []string, flags ...string) *Redis {
	t.Helper()
	dir := t.TempDir()
	port := Port()
	config := strings.Join(append(settings, "bind 127.0.0.1", "port "+port), "\n")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "redis.conf"), []byte(config), 0o600))
	r := &Redis{Port: port, Addr: "127.0.0.1:" + port}
	r.Daemon = Start(t, dir, ready, append([]string{"redis-server", "redis.conf"}, flags...)...)
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr})
	t.Cleanup(func() { r.Client.Close() })
	return r
}

// Do runs a command, given as words, that must succeed.
func (r *Redis) Do(command string) {
	r.t.Helper()
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	require.NoError(r.t, r.Client.Do(r.t.Context(), args...).Err(), command)
}

// StartCluster starts a cluster of three masters.
func StartCluster(t testing.TB) (nodes []*Redis) {
	t.Helper()
	for _, slots := range []string{"0 5460", "5461 10922", "10923 16383"} {
		bus := Port()
		node := StartRedis(t, "cluster-enabled yes", "cluster-port "+bus)
		node.Do("CLUSTER ADDSLOTSRANGE " + slots)
		for _, earlier := range nodes {
			earlier.Do("CLUSTER MEET 127.0.0.1 " + node.Port + " " + bus)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		Await(t, func(c *assert.CollectT) {
			assert.Contains(c, node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	return nodes
}
