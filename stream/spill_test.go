package stream_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

var spillSeeds = flag.Int("spill-seeds", 7, "how many seeds each pipeline gets with state on disk")

// someLimit returns, one time in three, so little memory that all state is on disk.
func someLimit(random *rand.Rand) int { return random.IntN(3) / 2 }

// A spillCase is a pipeline whose TTL, span or gap is given, and may change at a restart.
type spillCase func(s events, span time.Duration) lines

func timely(s events) events {
	onTime, late := s.EventTime("time", event.time, stream.Waiting{Lateness: 4 * time.Second})
	late.Discard()
	return onTime
}

func remember(_ string, n int, s *stream.State[[]int]) string {
	seen, _ := s.Get()
	s.Set(append(seen, n))
	switch n % 7 {
	case 0:
		s.Remove()
	case 1, 2:
		s.SetTimer(s.Time().Add(time.Duration(n%9-1) * time.Second))
	case 3:
		s.ClearTimer()
	}
	return fmt.Sprint(n, seen)
}

func recall(key string, s *stream.State[[]int]) string {
	seen, exists := s.Get()
	if len(seen)%2 == 1 {
		s.Set(seen[1:])
		s.SetTimer(s.Time().Add(3 * time.Second))
	}
	return fmt.Sprint("timer ", key, s.Time().Unix(), seen, exists)
}

func remembering(s events, ttl time.Duration) stream.Mapped[string, []int, string] {
	return byKey(s).MapWithState("s", remember).OnTimer(recall).WithTTL(ttl)
}

func sides(s events) (left, right counts) {
	return byKey(s.Filter(isEven)), byKey(s.Filter(func(e event) bool { return !isEven(e) }))
}

func sortedMerge(a, b []int) []int { return slices.Sorted(slices.Values(append(a, b...))) }

func listed(s counts) stream.Keyed[string, []int] {
	return s.MapValues(func(n int) []int { return []int{n} })
}

var spillCases = map[string]spillCase{
	"running totals": func(s events, ttl time.Duration) lines {
		return show(byKey(s).RunningReduceByKey("s", stream.Sum).WithInitial(map[string]int{"1": 7, "none": 8}).WithTTL(ttl).Stream)
	},
	"expired totals, and snapshots": func(s events, ttl time.Duration) lines {
		totals := byKey(s).RunningReduceByKey("s", stream.Sum).WithTTL(ttl)
		return show(totals.Expired().Stream).Union(windowed(totals.StateSnapshots().Stream))
	},
	"update": func(s events, ttl time.Duration) lines {
		return show(byKey(s).UpdateStateByKey("s", func(values []int, age int, _ bool) (int, bool) {
			return age + len(values) + age%2, age < 9
		}).WithTTL(2 * ttl).Stream)
	},
	"timers":               func(s events, ttl time.Duration) lines { return remembering(s, ttl).Stream },
	"timers on event time": func(s events, ttl time.Duration) lines { return remembering(timely(s), ttl).Stream },
	"expiry on event time": func(s events, ttl time.Duration) lines {
		m := remembering(timely(s), ttl)
		return m.Union(show(m.Expired().Stream))
	},
	"dedupe": func(s events, ttl time.Duration) lines {
		type id struct{ Key string }
		return show(s.Dedupe("s", func(e event) id { return id{e.Key} }, ttl))
	},
	"sliding window": func(s events, _ time.Duration) lines {
		return windowed(listed(byKey(s)).ReduceByKeyAndWindow("s", sortedMerge, seconds(7, 2)).Stream)
	},
	"sliding window on event time": func(s events, _ time.Duration) lines {
		return windowed(listed(byKey(timely(s))).ReduceByKeyAndWindow("s", sortedMerge, seconds(6, 1)).Stream)
	},
	"early updates": func(s events, _ time.Duration) lines {
		return windowed(byKey(timely(s)).ReduceByKeyAndWindow("s", stream.Sum, seconds(8, 4).WithEarlyUpdates()).Stream)
	},
	"records":               func(s events, _ time.Duration) lines { return windowed(s.Window("s", seconds(5, 2))) },
	"records on event time": func(s events, _ time.Duration) lines { return windowed(timely(s).Window("s", seconds(5, 2))) },
	"sessions": func(s events, gap time.Duration) lines {
		return show(listed(byKey(timely(s))).ReduceByKeyAndSession("s", sortedMerge, window.Session(gap/2).WithEarlyUpdates()))
	},
	"join": func(s events, span time.Duration) lines {
		left, right := sides(timely(s))
		return show(left.JoinWithin("s", right, span, func(a, b int) [2]int { return [2]int{a, b} }).Stream)
	},
	"left join, then a window": func(s events, span time.Duration) lines {
		left, right := sides(timely(s))
		joined := left.LeftOuterJoinWithin("s", right, span, func(a, b int, _ bool) int { return a<<16 + b })
		return show(joined.Stream).Union(show(joined.RunningReduceByKey("sums", stream.Sum).Stream))
	},
}

// play runs a seed's story: input, crashes, and deploys that change the span. It returns each
// batch's output, sorted.
func (c spillCase) play(t *testing.T, seed uint64, limit int) (batches [][]string) {
	random, config := rand.New(rand.NewPCG(seed, 18)), stream.Config{Savepoints: -1, StateLimit: limit}
	volatile, shards := seed%3 == 1, int(seed%3/2*2)
	if config.Workers = 1 + random.IntN(3); volatile {
		config.Checkpoint = state.Memory()
	}
	h, out := streamtest.New(config), new(streamtest.Output[string])
	defer h.Crash()
	h.Skip(time.Hour)
	h.Shard(shards)
	in := newPartitioned[event](h, shards)
	deploy := func(span int) {
		h.Deploy(func(job *stream.Job) { c(in.read(job, "in"), time.Duration(span)*time.Second).WriteWhole("out", out) })
	}
	deploy(4)
	for tick, n := 0, 0; tick < 30; tick++ {
		for _, part := range in {
			var block []event
			for range random.IntN(8*min(tick+1, 30-tick)) / len(in) {
				n++
				block = append(block, event{strconv.Itoa(random.IntN(1 + random.IntN(300))), 100 + tick + tick/10*9 - random.IntN(6), n})
			}
			part.Add(block...)
		}
		switch action := random.IntN(12); {
		case volatile || shards > 0: // After a crash, shards may cut their batches differently.
		case action == 0:
			require.NoError(t, h.CrashBeforeCommit())
		case action == 1:
			h.Crash()
		case action == 2:
			require.NoError(t, h.Tick())
			deploy(1 + random.IntN(8))
		}
		require.NoError(t, h.Tick())
	}
	require.NoError(t, h.Stop())
	for _, records := range out.Records() {
		batches = append(batches, slices.Sorted(slices.Values(records)))
	}
	return batches
}

// The limits make state spill at once, or part of the way through and then come back as it shrinks.
func TestStateOnDiskGivesTheSameResults(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(spillCases)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(*spillSeeds) {
				want := spillCases[name].play(t, seed, 0)
				require.NotEmpty(t, slices.Concat(want...), "seed %d", seed)
				for _, limit := range []int{1, 8000 << (seed / 3 % 4)} {
					require.Equal(t, want, spillCases[name].play(t, seed, limit), "seed %d, limit %d", seed, limit)
				}
			}
		})
	}
}

// A countingStore counts the bytes of the blobs that are read and written.
type countingStore struct {
	state.Store
	read, written *atomic.Int64
}

func newCountingStore() countingStore {
	return countingStore{state.Fake(), new(atomic.Int64), new(atomic.Int64)}
}

func (s countingStore) Get(ctx context.Context, job, name string) ([]byte, error) {
	data, err := s.Store.Get(ctx, job, name)
	s.read.Add(int64(len(data)))
	return data, err
}

func (s countingStore) Put(ctx context.Context, job, name string, data []byte) error {
	s.written.Add(int64(len(data)))
	return s.Store.Put(ctx, job, name, data)
}

func numbered(from, until int) (keys []string) {
	for i := from; i < until; i++ {
		keys = append(keys, strconv.Itoa(i))
	}
	return keys
}

func running(s lines) stream.Stream[count] {
	return words(s).RunningReduceByKey("totals", stream.Sum).Stream
}

// unwritable returns a folder that cannot be made.
func unwritable(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	return filepath.Join(file, "state")
}

// With no disk, nothing is downloaded ahead of need, and so the store sees just what the batch reads.
func TestTheFirstBatchOfARunReadsLittleOfTheState(t *testing.T) {
	store := newCountingStore()
	r := newRig(t, stream.Config{Checkpoint: store, StateLimit: 1 << 20, StateDir: unwritable(t), Savepoints: -1}, running)
	r.tick(numbered(0, 300_000)...)
	r.Crash()
	store.read.Store(0)
	assert.Equal(t, []count{{"7", 2}}, r.tick("7"))
	assert.Less(t, store.read.Load(), store.written.Load()/4)
}

func TestAJobWithNoCheckpointAndNoDiskSaysSo(t *testing.T) {
	config := stream.Config{Checkpoint: state.Memory(), StateLimit: 1 << 20, StateDir: unwritable(t)}
	r := newRig(t, config, running)
	assert.Equal(t, []count{{"a", 1}}, r.tick("a"), "state that fits needs no disk")
	r.in.Add(numbered(0, 100_000)...)
	err := r.Tick()
	require.ErrorIs(t, err, stream.ErrDisk)
	require.ErrorContains(t, err, `RunningReduceByKey "totals" at stream/spill_test.go:`)
	require.ErrorContains(t, err, "choose another folder with Config.StateDir")

	config.StateDir = filepath.Join(t.TempDir(), "new")
	r = newRig(t, config, running)
	r.tick(numbered(0, 100_000)...)
	assert.Equal(t, []count{{"7", 2}}, r.tick("7"))
	left, err := os.ReadDir(config.StateDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAValueThatIsLargerThanTheLimitStopsTheJob(t *testing.T) {
	hoard := func(s lines) stream.Stream[int] {
		return s.MapToPair(func(line string) (int, string) { return 0, strings.Repeat(line, 20<<20) }).RunningReduceByKey("hoard", func(_, latest string) string { return latest }).Count()
	}
	store := state.Fake()
	r := newRig(t, stream.Config{Checkpoint: store, StateLimit: 18 << 20}, hoard)
	r.in.Add("x")
	err := r.Tick()
	require.ErrorIs(t, err, stream.ErrMemory)
	require.ErrorContains(t, err, `"hoard"`)
	require.ErrorContains(t, err, "it takes 20 MiB, and all state has 18; spread it over more keys, or raise Config.StateLimit")

	roomier := newRig(t, stream.Config{Checkpoint: store, StateLimit: 32 << 20}, hoard)
	roomier.in.Add("x") // The unfinished batch reads this again.
	roomier.tick()
	assert.Equal(t, []int{1}, roomier.out.Records()[0])
}

func TestAKeyWithManyValuesWritesOnlyWhatChanged(t *testing.T) {
	const batches, each = 100, 50
	for name, pipeline := range map[string]func(events) stream.Stream[int]{
		"join": func(s events) stream.Stream[int] {
			left, right := sides(s)
			return left.LeftOuterJoinWithin("s", right, 1000*time.Hour, func(a, _ int, _ bool) int { return a }).Count()
		},
		"sessions": func(s events) stream.Stream[int] {
			return byKey(s).ReduceByKeyAndSession("s", stream.Sum, window.Session(time.Second)).Count()
		},
	} {
		store := newCountingStore()
		r := newRig(t, stream.Config{Checkpoint: store, Savepoints: -1}, func(s events) stream.Stream[int] {
			onTime, late := s.EventTime("time", event.time, stream.Waiting{Lateness: map[string]time.Duration{"sessions": 1000 * time.Hour}[name]})
			late.Discard()
			return pipeline(onTime)
		})
		r.Skip(2000 * time.Hour)
		for i := range batches * each {
			if r.in.Add(event{"hot", 1000*3600 + 2*i, 2 * i}); i%each == 0 {
				r.tick()
			}
		}
		assert.Less(t, int(store.written.Load()), 300*batches*each, name)
		assert.Greater(t, int(store.written.Load()), 10*batches*each, name)
	}
}

func TestPublishedStateIsReadFromDisk(t *testing.T) {
	var committed *stream.Committed[string, int]
	r := newRig(t, stream.Config{StateLimit: 200 << 10}, func(s lines) stream.Stream[int] {
		totals := words(s).RunningReduceByKey("totals", stream.Sum).WithTTL(3 * time.Second)
		committed = totals.PublishState("totals")
		return totals.Count()
	})
	requireTotal := func(key string, want int) {
		t.Helper()
		total, exists, err := committed.Lookup(t.Context(), key)
		require.NoError(t, err)
		require.Equal(t, []any{want, want > 0}, []any{total, exists})
	}
	r.tick("7")
	requireTotal("7", 1)
	r.tick(numbered(0, 20_000)...)
	requireTotal("7", 2)
	requireTotal("none", 0)
	assert.Equal(t, 20_000, committed.Sample(5).Total)
	assert.Len(t, committed.Sample(5).Records, 5)
	for range 4 {
		r.tick("7")
	}
	requireTotal("8", 0)
	require.NoError(t, r.Stop())
	requireTotal("7", 6)
	assert.Equal(t, []any{count{"7", 6}}, committed.Sample(5).Records)
}

func TestTimersOnDiskFireInABatchThatIsRepeatedUnderAnotherInterval(t *testing.T) {
	alarm := func(s lines) stream.Stream[int] {
		return words(s).MapWithState("s", func(_ string, _ int, s *stream.State[int]) bool {
			s.SetTimer(time.Unix(3, 0))
			return false
		}).OnTimer(func(string, *stream.State[int]) bool { return true }).Filter(func(fired bool) bool { return fired }).Count()
	}
	config := stream.Config{Checkpoint: state.Fake(), StateLimit: 1}
	before := newRig(t, config, alarm)
	before.tick(numbered(0, 100)...)
	before.tick()
	require.NoError(t, before.CrashBeforeCommit())

	config.Interval = 10 * time.Second
	after := newRig(t, config, alarm)
	after.in.Add(numbered(0, 100)...) // The checkpoint has read these.
	after.tick()
	assert.Equal(t, [][]int{{100}, {0}}, after.out.Records())
}

// A new pane makes room for as many keys as the one before it has.
func TestASmallPaneAfterALargeOneStillFits(t *testing.T) {
	config := stream.Config{Checkpoint: state.Memory(), StateLimit: 16 << 20, Workers: 1, StateDir: unwritable(t)}
	r := newRig(t, config, func(s events) stream.Stream[int] {
		return byKey(timely(s)).ReduceByKeyAndWindow("w", stream.Sum, window.Tumbling(time.Minute)).Count()
	})
	r.Skip(time.Hour)
	var large []event
	for _, key := range numbered(0, 20_000) {
		large = append(large, event{key, 119, 1})
	}
	r.tick(large...)
	r.tick(event{"a", 120, 1})
	require.NoError(t, r.Stop())
	assert.Equal(t, [][]int{{20_000}, {1}}, r.out.Records())
}
