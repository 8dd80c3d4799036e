package redissink_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestBoardsAreNotSplit(t *testing.T) {
	assert.NotImplements(t, (*stream.SplitSink[row])(nil), redissink.Leaderboard[row](nil, "hot", nil))
	assert.NotImplements(t, (*stream.SplitSink[row])(nil), redissink.Leaderboards[row](nil, "hot:", nil))
}

// A row cannot pass between shards, so the job would not start if these were whole.
func TestEachShardWritesItsOwnHashesAndCounters(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	rows := []row{{"oslo", "rain", 1}, {"oslo", "snow", 2}, {"rome", "sun", 3}}
	for _, open := range []constructor{hashes, counters} {
		w, h := newWriter(t, client, open), streamtest.New(stream.Config{})
		t.Cleanup(h.Crash)
		inputs := []*streamtest.Input[row]{h.Input[row](), h.Input[row](), h.Input[row]()}
		h.Shard(len(inputs))
		h.Deploy(func(job *stream.Job) {
			job.Read("a", inputs[0]).Union(job.Read("b", inputs[1]), job.Read("c", inputs[2])).Write("out", w.TransactionalSink)
		})
		for i, in := range inputs {
			in.Add(rows[i])
		}
		require.NoError(t, h.CrashBeforeCommit())
		require.NoError(t, h.Tick())
		assert.Equal(t, rows, w.output())
	}
}
