package stream_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

// A shardRig has three shards, and a partition for each.
type shardRig struct {
	*streamtest.Harness
	t   *testing.T
	in  partitioned[string]
	out streamtest.Output[string]
}

func newShardRig(t *testing.T, config stream.Config, pipeline func(lines) lines) *shardRig {
	r := &shardRig{Harness: streamtest.New(config), t: t}
	r.Shard(3)
	r.in = newPartitioned[string](r.Harness, 3)
	r.deploy(pipeline)
	t.Cleanup(r.Crash)
	return r
}

func (r *shardRig) deploy(pipeline func(lines) lines) {
	r.Deploy(func(job *stream.Job) { pipeline(r.in.read(job, "in")).Sort(strings.Compare).Write("out", &r.out) })
}

// tick gives each partition a line, and returns the last batch.
func (r *shardRig) tick(lines ...string) []string {
	r.t.Helper()
	for i, line := range lines {
		r.in[i].Add(line)
	}
	require.NoError(r.t, r.Tick())
	return slices.Concat(r.out.Records()[len(r.out.Records())-1])
}

func shownTotals(s lines) lines { return totals(s).Map(format) }

func TestOnlyPartialResultsCrossBetweenShards(t *testing.T) {
	shuffled := func(repeats int) (bytes int) {
		r := newShardRig(t, stream.Config{Workers: 4}, func(s lines) lines {
			sums := words(s).ReduceByKeyAndWindow("w", stream.Sum, seconds(1, 1)).Union(words(s).Window("raw", seconds(1, 1)).ReduceByKey(stream.Sum))
			return sums.RunningReduceByKey("r", stream.Sum).TopN(2, stream.ByValue).Map(format)
		})
		r.Subscribe(func(r stream.Report) { bytes += r.Shuffled })
		for range repeats {
			r.in[0].Add("a a b c")
		}
		assert.Equal(t, []string{fmt.Sprint("a=", 4*repeats), fmt.Sprint("b=", 2*repeats)}, r.tick())
		return bytes
	}
	assert.InDelta(t, shuffled(10), shuffled(5000), 100, "only the counts are longer")
}

func TestEqualKeysMeetOnOneShard(t *testing.T) {
	type spot struct {
		N   int
		Lat [1]float64
	}
	r := newShardRig(t, stream.Config{}, func(s lines) lines {
		return show(s.FlatMap(func(line string) (spots []spot) {
			for n := range 8 { // or both encodings might go to one shard by luck
				spots = append(spots, spot{n, [1]float64{math.Round(map[string]float64{"south": -0.1, "north": 0.1}[line])}})
			}
			return spots
		}).MapToPair(func(s spot) (spot, int) { return s, 1 }).ReduceByKey(stream.Sum).Values())
	})
	assert.Equal(t, slices.Repeat([]string{"2"}, 8), r.tick("south", "north"))
}

func TestAUnionKeepsItsOrderAcrossShards(t *testing.T) {
	r := newShardRig(t, stream.Config{}, func(s lines) lines {
		return s.MapToPair(func(line string) (string, int) { return "k", len(line) }).GroupByKey().Map(format)
	})
	assert.Equal(t, []string{"k=[1 2 3]"}, r.tick("a", "aa", "aaa"))
}

// A parts sink keeps the records that each shard has written.
type parts struct {
	mu      sync.Mutex
	records map[int][]string
}

func (*parts) Splits() bool { return true }

func (p *parts) Write(_ context.Context, batch stream.Batch[string]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.records[batch.Part] = append(p.records[batch.Part], batch.Records...)
	return nil
}

func TestASplitSinkIsWrittenWhereItsRecordsAre(t *testing.T) {
	sink := &parts{records: map[int][]string{}}
	r := newShardRig(t, stream.Config{}, func(s lines) lines { s.Write("parts", sink); return s })
	assert.Equal(t, []string{"a", "b", "c"}, r.tick("a", "b", "c"))
	assert.Len(t, r.out.Batches()[0].Ranges, 3, "a whole batch has the ranges of every shard")
	for part := range 3 {
		assert.Len(t, sink.records[part], 1)
	}
}

func TestWriteWholeGivesASplitSinkWholeBatches(t *testing.T) {
	sink := &parts{records: map[int][]string{}}
	r := newShardRig(t, stream.Config{}, func(s lines) lines { s.WriteWhole("parts", sink); return s })
	r.tick("a", "b", "c")
	assert.Len(t, sink.records, 1)
	assert.ElementsMatch(t, []string{"a", "b", "c"}, sink.records[0])
}

// A repeated batch gives other keys, but the totals count each record once.
func TestShardsAgreeOnWhatAFlakyStepGave(t *testing.T) {
	r := newShardRig(t, stream.Config{}, func(s lines) lines {
		anyKey := s.FlatMap(strings.Fields).MapToPair(func(string) (string, int) { return fmt.Sprint(rand.IntN(50)), 1 })
		return show(anyKey.UpdateStateByKey("totals", addUp).Values().Reduce(stream.Sum))
	})
	for batch := range 30 {
		r.in[batch%3].Add("a b c d e f g h i j")
		require.NoError(t, r.CrashBeforeCommit())
		assert.Equal(t, []string{fmt.Sprint(10 * (batch + 1))}, r.tick())
	}
}

// A laggingStore can lose the latest commits of one shard, as in a failover.
type laggingStore struct{ state.Store }

func (s laggingStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	swap.Frees = nil
	return s.Store.Swap(ctx, job, swap)
}

func (s laggingStore) mark(t *testing.T, job string) (goBack func()) {
	earlier, err := s.Head(t.Context(), job)
	require.NoError(t, err)
	return func() {
		latest, err := s.Head(t.Context(), job)
		require.NoError(t, err)
		require.NoError(t, s.Swap(t.Context(), job, state.Swap{Old: latest, New: earlier}))
	}
}

func TestAShardThatLosesCommitsCatchesUpFromTheShuffle(t *testing.T) {
	store := laggingStore{state.Fake()}
	r := newShardRig(t, stream.Config{Checkpoint: store}, shownTotals)
	r.tick("a b", "b c", "c d")
	goBack := store.mark(t, "test/shard-1")
	for range 3 {
		r.tick("a b", "b c", "c d")
	}
	r.Crash()
	goBack()
	assert.Equal(t, []string{"a=5", "b=9", "c=8", "d=4"}, r.tick("a b"))
}

func TestNewCodeWaitsForTheShardsToBeLevel(t *testing.T) {
	r := newShardRig(t, stream.Config{}, shownTotals)
	r.tick("a", "b", "c")
	require.NoError(t, r.CrashBeforeCommit())
	changed := func(s lines) lines { return shownTotals(s.Map(strings.ToLower)) }
	r.deploy(changed)
	assert.ErrorContains(t, r.Tick(), "the shards stopped in the middle of a batch; run the earlier code once more")

	r.deploy(shownTotals)
	r.tick()
	r.deploy(changed)
	assert.Equal(t, []string{"a=2", "b=1", "c=1"}, r.tick("A"))
}

func TestAMigrationMayNotMoveKeysBetweenShards(t *testing.T) {
	r := newShardRig(t, stream.Config{}, shownTotals)
	r.tick(strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), " "))
	migrate := func(key func(string) string) {
		r.Deploy(func(job *stream.Job) {
			job.Migrate("totals", func(word string, n int) (string, float64) { return key(word), float64(n) })
			halves := words(r.in.read(job, "in")).UpdateStateByKey("totals", func(_ []int, n float64, _ bool) (float64, bool) { return n / 2, true })
			show(halves.Values().Reduce(stream.Sum)).Write("out", &r.out)
		})
	}
	migrate(strings.ToUpper)
	assert.ErrorContains(t, r.Tick(), "it changes keys, which would leave them in the wrong shards")
	migrate(strings.Clone)
	assert.Equal(t, []string{"13"}, r.tick())
}

func TestRecordsThatCannotCrossAreRefused(t *testing.T) {
	r := newShardRig(t, stream.Config{}, func(s lines) lines {
		s.Map(errors.New).ForEachBatch(func(context.Context, stream.Batch[error]) error { return nil })
		return s
	})
	assert.ErrorContains(t, r.Tick(), "its records cannot pass between shards")
}

// One process is the model here, since no batch computation has early updates.
func TestEarlyUpdatesAreTheSameOnShards(t *testing.T) {
	run := func(seed uint64, shards int) (shown []string) {
		random, h, out := rand.New(rand.NewPCG(seed, 2)), streamtest.New(stream.Config{Savepoints: -1}), new(streamtest.Output[string])
		defer h.Crash()
		h.Skip(time.Hour)
		h.Shard(shards)
		inputs, spec := newPartitioned[event](h, 3), []window.Spec{seconds(6, 6), seconds(12, 4)}[seed%2]
		h.Deploy(func(job *stream.Job) {
			timely, late := inputs.read(job, "in").EventTime("time", event.time, stream.Waiting{Lateness: 3 * time.Second, Idle: 3 * time.Second, FollowClock: true})
			late.Count()
			windowed(byKey(timely).ReduceByKeyAndWindow("w", stream.Sum, spec.WithEarlyUpdates()).Stream).Sort(strings.Compare).Write("out", out)
		})
		for now := range 40 {
			for range random.IntN(3) * (1 - now/15%2) {
				inputs[random.IntN(3)].Add(event{string(rune('a' + random.IntN(6))), 1 + now + random.IntN(15), 1})
			}
			require.NoError(t, h.Tick())
		}
		for _, batch := range out.Batches() {
			shown = append(shown, fmt.Sprint(batch.ID, batch.Early, batch.Records))
		}
		return shown
	}
	for seed := range uint64(10) {
		want := run(seed, 0)
		require.NotEmpty(t, want)
		require.Equal(t, want, run(seed, 3), "seed %d", seed)
	}
}

func TestOldLettersGoButNotThoseOfAnUnfinishedBatch(t *testing.T) {
	store := laggingStore{state.Fake()}
	r := newShardRig(t, stream.Config{Checkpoint: store, Interval: time.Minute, Savepoints: -1}, shownTotals)
	r.tick("a")
	goBack := store.mark(t, "test/shard-1")
	for n := range 20 {
		r.in[n%3].Add("a")
		require.NoError(t, r.CrashBeforeCommit())
		assert.Equal(t, []string{fmt.Sprint("a=", n+2)}, r.tick())
	}
	r.Crash()
	goBack()
	assert.ErrorIs(t, r.Tick(), shuffle.ErrLost)
}
