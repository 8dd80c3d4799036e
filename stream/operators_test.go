package stream_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestSortAndTopNOfLargeBatches(t *testing.T) {
	numbers := rand.New(rand.NewPCG(1, 2)).Perm(30000)
	descending := slices.Sorted(slices.Values(numbers))
	slices.Reverse(descending)
	for workers := 1; workers <= 5; workers++ {
		r := newRig(t, stream.Config{Workers: workers}, func(s stream.Stream[int]) stream.Stream[int] {
			return s.Sort(func(a, b int) int { return b - a }).Union(s.TopN(700, cmp.Compare))
		})
		for block := range slices.Chunk(numbers, 999) {
			r.in.Add(block...)
		}
		assert.True(t, slices.Equal(slices.Concat(descending, descending[:700]), r.tick()), "%d workers", workers)
	}
}

func TestStreamsThatCannotMeetAreRefused(t *testing.T) {
	job, other := stream.NewJob("j", stream.Config{Checkpoint: state.Memory()}), stream.NewJob("other", stream.Config{})
	pairs := words(job.Read("in", emitting("a")))
	pairs.Join(pairs.Window("w", seconds(2, 2)), stream.Sum[int])
	pairs.Union(words(other.Read("in", emitting("a"))))
	pairs.RunningReduceByKey("totals", stream.Sum).Expired()
	pairs.Keys().TryMap(strconv.Atoi, func(s string, _ error) string { return s })
	err := job.Run(t.Context())
	for _, want := range []string{"every 1s and the other every 2s", "different jobs", "add WithTTL", "dead letters would be lost"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAJoinWithAWindowLosesNoMatchUnderABacklog(t *testing.T) {
	bubble(t, "or at a stop", func(t *testing.T) {
		job, out := stream.NewJob("j", stream.Config{Budget: 1, Workers: 1, Checkpoint: durable()}), new(streamtest.Output[count])
		pairs := words(job.Read("in", sourceFunc[string](func(_ context.Context, feed *stream.Feed[string]) (err error) {
			for i := 0; i < 50 && err == nil; i++ {
				err = feed.Emit(strconv.Itoa(i))
			}
			return err
		})))
		pairs.Join(pairs.ReduceByKeyAndWindow("w", stream.Sum, seconds(2, 1)), stream.Sum[int]).Write("out", out)
		require.NoError(t, job.Run(t.Context()))
		assert.Len(t, slices.Concat(out.Records()...), 50)
	})
}

func TestQueueGivesEachSliceItsOwnBatch(t *testing.T) {
	bubble(t, "however large", func(t *testing.T) {
		job, out := stream.NewJob("j", stream.Config{Budget: 1 << 10}), new(streamtest.Output[int])
		job.Read("in", stream.Queue(make([]int, 50000), nil, []int{1}, nil)).Sort(cmp.Compare).Count().Write("out", out)
		require.NoError(t, job.Run(t.Context()))
		assert.Equal(t, [][]int{{50000}, {0}, {1}, {0}}, out.Records())
	})
}

func TestChannelGivesUpItsBufferAtAStop(t *testing.T) {
	c := make(chan int, 3)
	c <- 1
	c <- 2
	job, out := stream.NewJob("j", stream.Config{Clock: frozenClock{}}), new(streamtest.Output[int])
	job.Read("in", stream.Channel(c)).Write("out", out)
	require.NoError(t, job.Run(after(t, 0)))
	assert.Equal(t, [][]int{{1, 2}}, out.Records())
}

func TestLargeRecordsCountAgainstTheBudget(t *testing.T) {
	type page struct{ Parts map[int]*[]string }
	parts := []string{strings.Repeat("x", 64<<10)}
	largest := 0
	job := stream.NewJob("j", stream.Config{Budget: 1 << 20, Workers: 1, Clock: frozenClock{}})
	job.Read("in", sourceFunc[page](func(_ context.Context, feed *stream.Feed[page]) (err error) {
		for i := 0; i < 500 && err == nil; i++ {
			err = feed.Emit(page{map[int]*[]string{i: &parts}})
		}
		return err
	})).ForEachBatch(func(_ context.Context, b stream.Batch[page]) error {
		largest = max(largest, len(b.Records))
		return nil
	})
	require.NoError(t, job.Run(t.Context()))
	assert.InDelta(t, 16, largest, 5)
}

func TestAFunctionThatNeverReturnsFailsTheRun(t *testing.T) {
	job := stream.NewJob("j", stream.Config{})
	job.Read("in", emitting(1)).Filter(func(int) bool { runtime.Goexit(); return true }).Print(1)
	assert.ErrorContains(t, job.Run(t.Context()), "runtime.Goexit was called")
}

func TestAFailedRunDoesNotWaitLongForItsSource(t *testing.T) {
	bubble(t, "that ignores its context", func(t *testing.T) {
		stuck := make(chan error)
		defer close(stuck)
		job := stream.NewJob("j", stream.Config{})
		job.Read("in", sourceFunc[int](func(context.Context, *stream.Feed[int]) error { return <-stuck })).
			ForEachBatch(func(context.Context, stream.Batch[int]) error { return stream.Permanent(assert.AnError) })
		assert.ErrorIs(t, job.Run(t.Context()), assert.AnError)
	})
}

func TestAPanicAfterTheSealCommitsNothing(t *testing.T) {
	broken := false
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[count] {
		return totals(s).Filter(func(count) bool {
			if broken {
				panic("boom")
			}
			return true
		})
	})
	r.tick("a")
	broken = true
	r.in.Add("a", "a")
	assert.Regexp(t, `^batch 2: reading "in", partition "records", offsets 1 to 3: Filter at stream/operators_test.go:\d+: panic: boom`, r.Tick())
	broken = false
	assert.Equal(t, []count{{"a", 3}}, r.tick())
}

// A tracked source starts at 5, and keeps what it is told.
type tracked struct {
	sourceFunc[int]
	told []int64
}

func (s *tracked) Acknowledge(_ context.Context, positions map[string]stream.Position) error {
	s.told = append(s.told, positions["p"].Offset)
	return nil
}

func TestASourceIsToldWhatWasCommitted(t *testing.T) {
	bubble(t, "and its start is stored before it reads", func(t *testing.T) {
		store := durable()
		run := func(start int64, sinkErr error) []int64 {
			source := &tracked{sourceFunc: func(_ context.Context, feed *stream.Feed[int]) error {
				if err := feed.Start(map[string]stream.Position{"p": {Offset: start}}); err != nil || sinkErr != nil {
					return cmp.Or(err, sinkErr)
				}
				from := feed.Positions()["p"]
				time.Sleep(1500 * time.Millisecond)
				return feed.EmitBlock(stream.Block[int]{Range: stream.Range{Partition: "p", From: from, Until: stream.Position{Offset: from.Offset + 1}}})
			}}
			job := stream.NewJob("j", stream.Config{Checkpoint: store, Logger: quiet})
			job.Read("in", source).Write("out", new(streamtest.Output[int]))
			require.ErrorIs(t, job.Run(t.Context()), sinkErr)
			return slices.Compact(source.told)
		}
		assert.Equal(t, []int64{5}, run(5, assert.AnError))
		assert.Equal(t, []int64{5, 6}, run(99, nil))
	})
}
