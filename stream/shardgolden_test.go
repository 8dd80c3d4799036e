package stream_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

var newShardGolden = flag.String("shard-golden", "", "write the checkpoint of a sharded job to this new file")

// A shardGolden is the checkpoints and the shuffle of two shards, in mid-batch.
type shardGolden struct {
	Jobs    map[string]golden
	Letters []shuffle.Record
}

// A shardStory is a story with no source that cannot be split.
type shardStory struct {
	story
	mail *shuffle.Memory
}

func newShardStory() *shardStory {
	s := &shardStory{story{store: durable(), account: newAccount()}, new(shuffle.Memory)}
	s.Harness = streamtest.New(stream.Config{Savepoints: -1, Checkpoint: struct {
		state.Store
		shuffle.Logs
	}{s.store, s.mail}})
	s.Shard(2)
	s.in = s.Input[string]()
	s.Deploy(func(job *stream.Job) {
		in := job.Read("in", s.in)
		everyOperator(in).Write("out", &s.out)
		in.Count().Write("account", s.account)
	})
	return s
}

func (s *shardStory) write(t *testing.T, file string) {
	g := shardGolden{Jobs: map[string]golden{"test": s.save(t, "test")}}
	for i := range 2 {
		own := shard.Shard{Index: i, Count: 2}
		letters, _, err := s.mail.Log(own).Fetch(t.Context(), checkpoint.Position{})
		require.NoError(t, err)
		g.Jobs[own.Name("test")], g.Letters = s.save(t, own.Name("test")), append(g.Letters, letters...)
	}
	writeNew(t, file, g)
}

func (s *shardStory) read(t *testing.T, file string) {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var g shardGolden
	require.NoError(t, json.Unmarshal(data, &g))
	for job, saved := range g.Jobs {
		s.put(t, job, saved)
	}
	require.NoError(t, s.mail.Log(shard.Shard{}).Append(t.Context(), g.Letters))
}

func TestAReleasedShardedCheckpointOpensWhole(t *testing.T) {
	fresh := newShardStory()
	for i, tick := range []func() error{fresh.Tick, fresh.Tick, fresh.CrashBeforeCommit} {
		fresh.in.Add(beforeCrash[i]...)
		require.NoError(t, tick())
	}
	if *newShardGolden != "" {
		fresh.write(t, *newShardGolden)
	}
	want := fresh.end(t)
	require.Subset(t, want[2], []string{"timer b", "(a,[1 1 1])"})

	for _, version := range []string{"v1", "v2"} {
		resumed := newShardStory()
		resumed.read(t, "testdata/checkpoint-"+version+"-shards.json")
		resumed.in.Add(slices.Concat(beforeCrash...)...)
		resumed.Skip(3 * time.Second)
		assert.Equal(t, want, resumed.end(t), version)
	}
}
