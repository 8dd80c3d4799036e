//go:build real && unix

package redisstore_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver/daemon"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
)

const refusal = "has appendonly off"

// countLines returns a job that counts a source's lines, and where it puts the total.
func countLines(store state.Store, source stream.Source[string]) (*stream.Job, *int) {
	job, total := stream.NewJob("lines", stream.Config{Checkpoint: store, Lease: -1, Logger: slog.New(slog.DiscardHandler)}), new(int)
	ones := job.Read("in", source).MapToPair(func(string) (string, int) { return "lines", 1 })
	ones.RunningReduceByKey("total", stream.Sum).ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
		for _, p := range batch.Records {
			*total = p.Value
		}
		return nil
	})
	return job, total
}

func runLines(t *testing.T, store state.Store, source stream.Source[string]) (int, error) {
	job, total := countLines(store, source)
	err := job.Run(t.Context())
	return *total, err
}

// queued is a source that cannot replay, with n lines.
func queued(n int) stream.Source[string] {
	lines := make(chan string, n)
	for range n {
		lines <- "line"
	}
	close(lines)
	return stream.Channel(lines)
}

func requireTotal(t *testing.T, want int, store state.Store, source stream.Source[string]) {
	t.Helper()
	total, err := runLines(t, store, source)
	require.NoError(t, err)
	require.Equal(t, want, total)
}

func TestTheCommandsInTheRefusalMakeRedisSurviveACrash(t *testing.T) {
	server := daemon.StartRedis(t)
	store, source := open(t, "redis://"+server.Addr), queued(1000)
	_, err := runLines(t, store, source)
	require.ErrorContains(t, err, refusal)
	assert.ErrorContains(t, err, `Read "in"`)
	assert.Empty(t, server.Client.Keys(t.Context(), "*").Val())

	for _, command := range regexp.MustCompile("`(CONFIG [^`]+)`").FindAllStringSubmatch(err.Error(), -1) {
		server.Do(command[1])
	}
	daemon.Await(t, func(c *assert.CollectT) {
		assert.Contains(c, server.Client.Info(t.Context(), "persistence").Val(), "aof_rewrite_in_progress:0")
	})
	requireTotal(t, 1000, store, source)
	server.Restart()
	requireTotal(t, 1005, store, queued(5))
}

func TestTheOptionInTheRefusalAcceptsTheLoss(t *testing.T) {
	server := daemon.StartRedis(t)
	_, err := runLines(t, open(t, "redis://"+server.Addr), queued(1))
	require.ErrorContains(t, err, "accept_loss=true")

	store := open(t, "redis://"+server.Addr+"?accept_loss=true")
	requireTotal(t, 1000, store, queued(1000))
	server.Restart()
	c := startCounterOn(t, store)
	c.awaitLog("starting a new checkpoint")
	c.send("a")
	c.stopAt(totals{"a": 1})
	requireTotal(t, 5, store, queued(5))
}

func TestAcceptLossWorksOnTheUsersOwnClient(t *testing.T) {
	server := daemon.StartRedis(t)
	_, err := runLines(t, redisstore.New(server.Client), queued(1))
	require.ErrorContains(t, err, "redisstore.AcceptLoss(client)")

	store := redisstore.New(redisstore.AcceptLoss(server.Client))
	requireTotal(t, 1000, store, queued(1000))
	server.Restart()
	requireTotal(t, 5, store, queued(5))
}

func TestCheckAndAWrappedStoreGiveTheSameRefusals(t *testing.T) {
	for want, settings := range map[string]string{refusal: "", "allkeys-lru": "appendonly yes\nmaxmemory-policy allkeys-lru"} {
		store := open(t, "redis://"+daemon.StartRedis(t, settings).Addr)
		job, _ := countLines(store, queued(1))
		assert.ErrorContains(t, job.Check(t.Context()), want)
		_, err := runLines(t, struct{ state.Store }{store}, queued(1))
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileJobRunsOnRedisAsItShips(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	require.NoError(t, os.WriteFile(path, []byte("a\nb\n"), 0o600))
	server := daemon.StartRedis(t)
	requireTotal(t, 2, open(t, "redis://"+server.Addr), file.Read(path))
	server.Restart()
	requireTotal(t, 2, open(t, "redis://"+server.Addr), file.Read(path))
}

func TestAReaderIsRefusedBeforeItIsRead(t *testing.T) {
	input := strings.NewReader("a\nb\n")
	_, err := runLines(t, open(t, "redis://"+daemon.StartRedis(t).Addr), file.Reader(input))
	require.ErrorContains(t, err, refusal)
	assert.Equal(t, 4, input.Len())
}

func TestANamedPipeIsRefusedBeforeItIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer pipe.Close()
	_, err = pipe.WriteString("a\nb\n")
	require.NoError(t, err)

	_, err = runLines(t, open(t, "redis://"+daemon.StartRedis(t).Addr), file.Read(path))
	require.ErrorContains(t, err, refusal)
	_, err = pipe.WriteString("more")
	require.NoError(t, err)
	left, err := io.ReadAll(io.LimitReader(pipe, 4))
	require.NoError(t, err)
	assert.Equal(t, "a\nb\n", string(left))
}

// unannounced is a Replayer that emits records with no range, and a last one as it stops.
type unannounced struct{}

func (unannounced) Replay(context.Context, []stream.Range, *stream.Feed[string]) error { return nil }

func (unannounced) Read(ctx context.Context, feed *stream.Feed[string]) error {
	if err := feed.Emit("a", "b"); err != nil {
		return err
	}
	<-ctx.Done()
	return feed.Emit("c")
}

func TestAReplayersFirstSavedRecordStopsTheJobWithNothingLost(t *testing.T) {
	server := daemon.StartRedis(t)
	store := open(t, "redis://"+server.Addr)
	_, err := runLines(t, store, unannounced{})
	require.ErrorContains(t, err, refusal)

	server.Do("CONFIG SET appendonly yes")
	requireTotal(t, 4, store, queued(1))
}

// On a server that has restarted without the setting, CONFIG SET would replace
// the only copy of the checkpoint.
func TestTheRefusalWarnsAgainstOverwritingAnAppendOnlyFile(t *testing.T) {
	_, err := runLines(t, open(t, "redis://"+daemon.StartRedis(t).Addr), queued(1))
	require.ErrorContains(t, err, "if it has an append-only file from an earlier run, restart it with that flag instead")
}

func TestPersistenceIsCheckedWithoutCONFIG(t *testing.T) {
	const managed = "rename-command CONFIG ''"
	_, err := runLines(t, open(t, "redis://"+daemon.StartRedis(t, managed).Addr), queued(1))
	require.ErrorContains(t, err, refusal)
	requireTotal(t, 1, open(t, "redis://"+daemon.StartRedis(t, managed, "appendonly yes").Addr), queued(1))
}

func TestAServerThatWillNotSayIsRefused(t *testing.T) {
	server := daemon.StartRedis(t, "appendonly yes")
	addUser(t, server, " -info")
	store := open(t, "redis://weir:"+password+"@"+server.Addr)
	_, err := runLines(t, store, queued(1))
	require.ErrorContains(t, err, "allow INFO")
	assert.NotContains(t, err.Error(), password)

	server.Do("ACL SETUSER weir +info")
	requireTotal(t, 1, store, queued(1))
}

func TestEveryMasterOfAClusterMustPersist(t *testing.T) {
	t.Parallel()
	nodes := daemon.StartCluster(t)
	url := "redis+cluster://" + nodes[0].Addr
	nodes[0].Do("CONFIG SET appendonly yes")
	nodes[1].Do("CONFIG SET appendonly yes")
	_, err := runLines(t, open(t, url), queued(1))
	require.ErrorContains(t, err, nodes[2].Addr+" "+refusal)
	requireTotal(t, 1, open(t, url+"?accept_loss=true"), queued(1))

	nodes[2].Do("CONFIG SET appendonly yes")
	requireTotal(t, 2, open(t, url), queued(1))
}
