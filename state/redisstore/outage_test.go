//go:build real

package redisstore_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver/daemon"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

type totals = map[string]int

// A counter is a running job that counts words.
type counter struct {
	t      *testing.T
	words  chan string
	cancel context.CancelFunc
	wait   func() error

	mu                 sync.Mutex
	log                strings.Builder
	emitted, committed totals
}

func startCounter(t *testing.T, url string) *counter { return startCounterOn(t, open(t, url)) }

func startCounterOn(t *testing.T, store state.Store) *counter {
	c := &counter{t: t, words: make(chan string, 100)}
	job := stream.NewJob("count", stream.Config{
		Interval:    10 * time.Millisecond,
		Checkpoint:  store,
		Lease:       -1,
		StopTimeout: daemon.Patience,
		Logger:      slog.New(slog.NewTextHandler(c, nil)),
	})
	job.Subscribe(func(stream.Report) { c.locked(func() { c.committed = c.emitted }) })
	stream.CountByValue(job.Read("words", stream.Channel(c.words))).RunningReduceByKey("totals", stream.Sum).StateSnapshots().ForEachBatch(c.emit)

	ctx, cancel := context.WithTimeout(t.Context(), daemon.Patience)
	ended := make(chan error, 1)
	go func() { ended <- job.Run(ctx) }()
	c.cancel, c.wait = cancel, sync.OnceValue(func() error { return <-ended })
	return c
}

func (c *counter) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *counter) Write(line []byte) (int, error) {
	c.locked(func() { c.log.Write(line) })
	return len(line), nil
}

func (c *counter) logs() (text string) {
	c.locked(func() { text = c.log.String() })
	return text
}

func (c *counter) emit(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
	emitted := totals{}
	for _, p := range batch.Records {
		emitted[p.Key] = p.Value
	}
	c.locked(func() { c.emitted = emitted })
	return nil
}

func (c *counter) send(text string) {
	for word := range strings.FieldsSeq(text) {
		c.words <- word
	}
}

func (c *counter) awaitCommit(want totals) {
	c.t.Helper()
	daemon.Await(c.t, func(collect *assert.CollectT) {
		var got totals
		c.locked(func() { got = c.committed })
		assert.Equal(collect, want, got, c.logs())
	})
}

func (c *counter) awaitLog(text string) {
	c.t.Helper()
	daemon.Await(c.t, func(collect *assert.CollectT) { assert.Contains(collect, c.logs(), text) })
}

// requireFinal stops the job, and checks that the next run has its totals too.
func (c *counter) requireFinal(url string, want totals) {
	c.t.Helper()
	c.stopAt(want)
	startCounter(c.t, url).stopAt(want)
}

func (c *counter) stopAt(want totals) {
	c.t.Helper()
	c.awaitCommit(want)
	c.cancel()
	require.NoError(c.t, c.wait())
	assert.NotContains(c.t, c.logs(), password)
}

func TestAJobWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	server := daemon.StartRedis(t, daemon.Durable, "requirepass "+password)
	url := "redis://:" + password + "@" + server.Addr
	c := startCounter(t, url)
	c.send("a b a")
	c.awaitCommit(totals{"a": 2, "b": 1})

	server.Kill()
	c.send("b c")
	c.awaitLog("retrying")
	server.Restart()
	c.requireFinal(url, totals{"a": 2, "b": 2, "c": 1})
}

func TestAFullServerKeepsTheCheckpointAndTheJobResumes(t *testing.T) {
	t.Parallel()
	server, backup := daemon.StartRedis(t, daemon.Durable), daemon.StartRedis(t, daemon.Durable)
	c := startCounter(t, "redis://"+server.Addr)
	c.send("a b a")
	c.awaitCommit(totals{"a": 2, "b": 1})

	server.Do("CONFIG SET maxmemory 1")
	c.send("b c")
	c.awaitLog("raise maxmemory")
	replicate(t, server, backup)
	backup.Do("REPLICAOF NO ONE")
	startCounter(t, "redis://"+backup.Addr).stopAt(totals{"a": 2, "b": 1})

	server.Do("CONFIG SET maxmemory 0")
	c.requireFinal("redis://"+server.Addr, totals{"a": 2, "b": 2, "c": 1})
}

func TestAFullServerStillSwapsAndFrees(t *testing.T) {
	server := daemon.StartRedis(t)
	store := open(t, "redis://"+server.Addr)
	require.NoError(t, store.Put(t.Context(), "job", "a", []byte("blob")))
	server.Do("CONFIG SET maxmemory 1")
	require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("head"), Frees: []string{"a"}}))
	assert.Equal(t, []string{"weir:{job}:head"}, server.Client.Keys(t.Context(), "*").Val())
}

func replicate(t *testing.T, master, replica *daemon.Redis) {
	replica.Do("REPLICAOF 127.0.0.1 " + master.Port)
	daemon.Await(t, func(c *assert.CollectT) {
		assert.Contains(c, replica.Client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
}

func TestAJobOutlivesAFailoverThatLosesACommit(t *testing.T) {
	t.Parallel()
	master, replica := daemon.StartRedis(t), daemon.StartRedis(t)
	replicate(t, master, replica)
	sentinel := daemon.StartSentinel(t, master)
	url := "redis+sentinel://" + sentinel.Addr + "?master_name=main&accept_loss=true"
	c := startCounter(t, url)
	c.send("a b a")
	c.awaitCommit(totals{"a": 2, "b": 1})
	daemon.Await(t, func(c *assert.CollectT) {
		assert.Positive(c, replica.Client.Exists(t.Context(), "weir:{count}:blobs").Val())
	})

	replica.Do("CONFIG SET masterauth wrong")
	replica.Do("CLIENT KILL TYPE master")
	c.send("b c")
	c.awaitCommit(totals{"a": 2, "b": 2, "c": 1})
	master.Kill()
	daemon.Await(t, func(c *assert.CollectT) {
		assert.NoError(c, sentinel.Client.Do(t.Context(), "SENTINEL", "FAILOVER", "main").Err())
	})

	c.send("c d")
	c.awaitLog(stream.ErrRolledBack.Error())
	c.requireFinal(url, totals{"a": 2, "b": 2, "c": 2, "d": 1})
}
