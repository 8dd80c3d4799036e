package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestRunReportsEveryMistakeWithItsPlace(t *testing.T) {
	type hidden struct{ total int }
	job := stream.NewJob("", stream.Config{Interval: 2 * time.Second, Workers: -1})
	pairs := words(job.Read("in", emitting("a")))
	pairs.ReduceByKeyAndWindow("in", stream.Sum, seconds(5, 2)).TopN(0, stream.ByValue)
	pairs.UpdateStateByKey("", func(_ []int, s hidden, _ bool) (hidden, bool) { return hidden{s.total}, true })

	err := job.Run(t.Context())
	for _, want := range []string{
		`NewJob at stream/job_test.go:\d+: a job needs a name`,
		`Workers -1`,
		`ReduceByKeyAndWindow "in" at stream/job_test.go:\d+: the name is taken by Read "in"`,
		`length 5s is not a positive multiple of 2s.*try 4s or 6s`,
		`needs a Config.Checkpoint`,
		`TopN at stream/job_test.go:\d+: n is 0`,
		`UpdateStateByKey at stream/job_test.go:\d+: it needs a name`,
		`hidden.total is unexported`,
		`has no output`,
	} {
		assert.Regexp(t, want, err)
	}
}

func TestTooManyWorkersAreRefused(t *testing.T) {
	job := stream.NewJob("crowd", stream.Config{Workers: 1 << 30})
	words(job.Read("in", emitting("a"))).ReduceByKey(stream.Sum).Print(1)
	assert.ErrorContains(t, job.Run(t.Context()), "Workers 1073741824 is over 1024")
}

func TestAJobCannotTakeTheNameOfAShard(t *testing.T) {
	job := stream.NewJob("orders/shard-1", stream.Config{})
	assert.ErrorContains(t, job.Run(t.Context()), `a shard of job "orders"`)
}

func TestAJobRunsOnce(t *testing.T) {
	job := stream.NewJob("once", stream.Config{})
	job.Read("in", emitting(1)).Write("out", new(streamtest.Output[int]))
	require.NoError(t, job.Run(t.Context()))
	assert.ErrorContains(t, job.Run(t.Context()), "already run")
}

func TestStreamLinksNoClient(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "weir/internal/engine")
	assert.NotRegexp(t, "kafka|redis|franz|aws|database/sql\n|testify", string(deps))
}

// The tests in bubbles run on a fake clock, which starts on a whole hour.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func after(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestStopping(t *testing.T) {
	bubble(t, "emits and commits what was received", func(t *testing.T) {
		store, out := durable(), new(streamtest.Output[count])
		for range 2 {
			job := stream.NewJob("j", stream.Config{Interval: time.Hour, Checkpoint: store, Logger: quiet})
			totals(job.Read("in", emitting("a a").thenIdle())).Write("out", out)
			require.NoError(t, job.Run(after(t, time.Minute)))
		}
		assert.Equal(t, [][]count{{{"a", 2}}, {{"a", 4}}}, out.Records())
	})
	bubble(t, "makes a batch even with no input", func(t *testing.T) {
		job, out := stream.NewJob("j", stream.Config{}), new(streamtest.Output[int])
		job.Read("in", emitting[int]().thenIdle()).Write("out", out)
		require.NoError(t, job.Run(after(t, 0)))
		assert.Equal(t, [][]int{{}}, out.Records())
	})
	bubble(t, "gives up on a dead sink, and says why", func(t *testing.T) {
		job := stream.NewJob("j", stream.Config{Logger: quiet})
		job.Read("in", emitting(1).thenIdle()).ForEachBatch(func(context.Context, stream.Batch[int]) error { return assert.AnError })
		err := job.Run(after(t, time.Minute))
		require.ErrorIs(t, err, stream.ErrStopTimeout)
		assert.ErrorIs(t, err, assert.AnError)
	})
	bubble(t, "gives up on a sink that ignores its context", func(t *testing.T) {
		stuck := make(chan error)
		defer close(stuck)
		job := stream.NewJob("j", stream.Config{StopTimeout: time.Second})
		job.Read("in", emitting(1)).ForEachBatch(func(context.Context, stream.Batch[int]) error { return <-stuck })
		assert.ErrorIs(t, job.Run(after(t, time.Minute)), stream.ErrStopTimeout)
	})
	bubble(t, "commits what a failed source had emitted", func(t *testing.T) {
		job, out := stream.NewJob("j", stream.Config{}), new(streamtest.Output[int])
		job.Read("in", sourceFunc[int](func(_ context.Context, feed *stream.Feed[int]) error {
			return errors.Join(feed.Emit(1), assert.AnError)
		})).Write("out", out)
		job.Read("other", emitting(2).thenIdle()).Count()
		require.ErrorIs(t, job.Run(t.Context()), assert.AnError)
		assert.Equal(t, [][]int{{1}}, out.Records())
	})
}

func TestSinks(t *testing.T) {
	bubble(t, "get a failed batch again", func(t *testing.T) {
		var tries []string
		job := stream.NewJob("j", stream.Config{Logger: quiet})
		job.Read("in", emitting(7)).ForEachBatch(func(_ context.Context, b stream.Batch[int]) error {
			if tries = append(tries, fmt.Sprint(b.ID, b.Records)); len(tries) < 3 {
				return assert.AnError
			}
			return nil
		})
		require.NoError(t, job.Run(t.Context()))
		assert.Equal(t, []string{"1 [7]", "1 [7]", "1 [7]"}, tries)
	})
	bubble(t, "hold the sources back once the budget is spent", func(t *testing.T) {
		var emitted atomic.Int64
		job := stream.NewJob("j", stream.Config{Budget: 1 << 20, Workers: 2, Logger: quiet})
		job.Read("in", sourceFunc[int64](func(_ context.Context, feed *stream.Feed[int64]) (err error) {
			for ; err == nil; emitted.Add(8000) {
				err = feed.Emit(make([]int64, 1000)...)
			}
			return err
		})).ForEachBatch(func(context.Context, stream.Batch[int64]) error { return assert.AnError })
		require.ErrorIs(t, job.Run(after(t, time.Hour)), stream.ErrStopTimeout)
		assert.InDelta(t, 2<<20, emitted.Load(), 200e3, "one batch at the sink and one filling")
	})
}

func TestRecordsThatCannotBeReadAgain(t *testing.T) {
	rerun := func(t *testing.T, store state.Store) [][]string {
		job, out := stream.NewJob("j", stream.Config{Checkpoint: store, Logger: quiet}), new(streamtest.Output[string])
		job.Read("in", emitting("new")).Write("out", out)
		require.NoError(t, job.Run(t.Context()))
		return out.Records()
	}
	bubble(t, "are saved every interval behind a dead sink", func(t *testing.T) {
		store := &faultyStore{Store: state.Fake()}
		job := stream.NewJob("j", stream.Config{Checkpoint: store, Logger: quiet})
		job.Read("in", sourceFunc[string](func(_ context.Context, feed *stream.Feed[string]) error {
			err := feed.Emit("first")
			time.Sleep(5500 * time.Millisecond)
			err = errors.Join(err, feed.Emit("second"))
			time.Sleep(time.Second)
			store.fail(func(string) error { return stream.Permanent(assert.AnError) })
			return errors.Join(err, feed.Emit("lost in the crash"))
		})).ForEachBatch(func(context.Context, stream.Batch[string]) error { return errors.New("down") })
		require.ErrorIs(t, job.Run(t.Context()), assert.AnError)

		store.fail(nil)
		assert.Equal(t, [][]string{{"first"}, {"second", "new"}}, rerun(t, store))
		assert.Equal(t, [][]string{{"new"}}, rerun(t, store))
	})
	bubble(t, "outlive a function that panics on them", func(t *testing.T) {
		store := durable()
		job := stream.NewJob("j", stream.Config{Checkpoint: store})
		job.Read("in", emitting("poison")).Filter(func(s string) bool { panic(s) }).Print(1)
		require.ErrorContains(t, job.Run(t.Context()), "panic: poison")
		assert.Equal(t, [][]string{{"poison", "new"}}, rerun(t, store))
	})
	t.Run("must have a type that can be saved", func(t *testing.T) {
		job := stream.NewJob("j", stream.Config{Checkpoint: durable()})
		job.Read("in", emitting(func() {})).Print(1)
		assert.ErrorContains(t, job.Run(t.Context()), "the source cannot replay")
	})
}

func TestAStreamWithManyConsumersIsComputedOnce(t *testing.T) {
	var calls atomic.Int64
	var long, all streamtest.Output[string]
	job := stream.NewJob("j", stream.Config{Interval: time.Hour, Clock: frozenClock{}})
	upper := job.Read("in", emitting("a", "bb")).Map(func(s string) string { calls.Add(1); return strings.ToUpper(s) })
	upper.Filter(func(s string) bool { return len(s) > 1 }).Write("long", &long)
	upper.Write("all", &all)
	require.NoError(t, job.Run(t.Context()))
	assert.Equal(t, [][]string{{"BB"}}, long.Records())
	assert.Equal(t, [][]string{{"A", "BB"}}, all.Records())
	assert.EqualValues(t, 2, calls.Load())
}

// A frozenClock never ticks.
type frozenClock struct{}

func (frozenClock) Now() time.Time                { return time.Unix(0, 0) }
func (frozenClock) At(time.Time) <-chan time.Time { return nil }

func TestRecordsKeepTheirOrderOnAnyNumberOfWorkers(t *testing.T) {
	r := newRig(t, stream.Config{Workers: 8}, func(s stream.Stream[int]) stream.Stream[int] {
		return s.FlatMap(func(n int) []int { return []int{2 * n, 2*n + 1} })
	})
	var want []int
	for n, size := 0, 1; n < 20000; size += 37 {
		var block []int
		for ; len(block) < size; n++ {
			block, want = append(block, n), append(want, 2*n, 2*n+1)
		}
		r.in.Add(block...)
	}
	assert.Equal(t, want, r.tick())
}

func TestAPanicNamesTheOperatorTheBatchAndThePosition(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s stream.Stream[int]) stream.Stream[int] {
		return s.Filter(func(int) bool { return true }).Map(invert).Filter(func(int) bool { return true })
	})
	r.tick(1, 1)
	r.in.Add(1, 0, 1)
	for range 2 { // nothing was committed, so it happens again
		err := r.Tick()
		assert.Regexp(t, `^batch 2: reading "in", partition "records", offset 3: Map at stream/job_test.go:\d+: panic: .*divide by zero`, err)
		assert.ErrorContains(t, err, "stream_test.invert")
	}
	assert.Len(t, r.out.Batches(), 1)
}

func invert(n int) int { return 1 / n }

func TestAnOperatorWhoseResultIsThrownAwayIsRefused(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s lines) lines {
		s.Dedupe("seen", strings.ToLower, time.Hour)
		return s
	})
	assert.Regexp(t, `^Dedupe "seen" at stream/job_test.go:\d+: nothing uses the stream that it returns`, r.Tick())
}
