package stream_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// stores keeps numbers in each way that can be migrated, and emits all it keeps.
func stores[K comparable, V stream.Number](job *stream.Job, in *streamtest.Input[int], key func(int) K, out *streamtest.Output[string]) {
	pairs := job.Read("in", in).MapToPair(func(n int) (K, V) { return key(n), V(n) })
	label := func(name string) func(stream.Pair[K, V]) string {
		return func(p stream.Pair[K, V]) string { return name + p.String() }
	}
	pairs.RunningReduceByKey("state", stream.Sum).WithTTL(3*time.Second).StateSnapshots().Map(label("state")).Union(
		pairs.ReduceByKeyAndWindow("panes", stream.Sum, seconds(2, 1)).Map(label("panes")),
		pairs.Window("records", seconds(2, 1)).Map(label("records")),
	).Write("out", out)
}

func TestMigration(t *testing.T) {
	h := streamtest.New(stream.Config{})
	defer h.Crash()
	in, out := h.Input[int](), new(streamtest.Output[string])
	h.Deploy(func(job *stream.Job) { stores[int, int](job, in, same, out) })
	for _, batch := range [][]int{{9}, {1}, {}, {2, 2}} { // 9 has expired by the end
		in.Add(batch...)
		require.NoError(t, h.Tick())
	}
	deploy := func(convert func(key, value int) (string, float64)) {
		h.Deploy(func(job *stream.Job) {
			job.Migrate("state", convert)
			job.Migrate("panes", convert)
			job.MigrateRecords("records", func(p stream.Pair[int, int]) (r stream.Pair[string, float64]) {
				r.Key, r.Value = convert(p.Key, p.Value)
				return r
			})
			stores[string, float64](job, in, strconv.Itoa, out)
		})
	}

	h.Deploy(func(job *stream.Job) { stores[string, float64](job, in, strconv.Itoa, out) })
	err := h.Tick()
	require.ErrorContains(t, err, `convert it with job.Migrate("state", …)`)
	require.ErrorContains(t, err, `convert it with job.MigrateRecords("records", …)`)

	deploy(func(_, value int) (string, float64) { return "same", float64(value) })
	require.ErrorContains(t, h.Tick(), `migrating "state": two keys become one`)

	for range 2 { // it runs only once
		deploy(func(key, value int) (string, float64) { return strconv.Itoa(key), float64(value) + 0.5 })
		require.NoError(t, h.Tick())
	}
	streamtest.Equal(t, out.Records()[4:], [][]string{
		{"state(2,4.5)", "panes(2,4.5)", "records(2,2.5)", "records(2,2.5)"}, // 1 has kept its TTL
		{"state(2,4.5)"},
	})
}

func TestAMigrationThatCannotBeRightIsAMistake(t *testing.T) {
	job := stream.NewJob("j", stream.Config{Checkpoint: state.Memory()})
	totals(job.Read("in", emitting("a"))).Print(1)
	job.Migrate("typo", func(k string, _ bool) (string, int) { return k, 0 })
	job.Migrate("totals", func(k string, v int) (string, bool) { return k, v > 0 })
	job.Migrate("totals", func(k string, v int) (string, int) { return k, 2 * v })
	err := job.Check(t.Context())
	for _, want := range []string{"nothing in the job stores", "not the types that UpdateStateByKey", "stored alike"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckChangesNothingAndDisturbsNoOwner(t *testing.T) {
	store := durable()
	r := newRig(t, stream.Config{Checkpoint: store}, totals)
	r.tick("a")
	check := func(pipeline func(lines) stream.Stream[count]) error {
		job := stream.NewJob("test", stream.Config{Checkpoint: store})
		pipeline(job.Read("in", r.in)).Print(1)
		return job.Check(t.Context())
	}
	require.NoError(t, check(totals))
	require.ErrorIs(t, check(hot(2, 1)), stream.ErrIncompatible)
	assert.Equal(t, []count{{"a", 2}}, r.tick("a"))
}

func TestADeployThatFailsLeavesTheOldCodeAbleToRun(t *testing.T) {
	h := streamtest.New(stream.Config{})
	defer h.Crash()
	in, out := h.Input[string](), new(streamtest.Output[count])
	old := func(job *stream.Job) {
		s := job.Read("in", in)
		keep("flags", same, same[bool])(s)
		totals(s).Write("out", out)
	}
	h.Deploy(old)
	in.Add("a")
	require.NoError(t, h.Tick())
	h.Deploy(func(job *stream.Job) {
		job.Drop("totals")
		job.Migrate("flags", func(string, bool) (string, int) { panic("boom") })
		keep("flags", same, same[int])(job.Read("in", in))
	})
	require.ErrorContains(t, h.Tick(), `migrating "flags": panic: boom`)
	h.Deploy(old)
	require.NoError(t, h.Tick())
	assert.Equal(t, [][]count{{{"a", 1}}, {{"a", 1}}}, out.Records())
}

func TestADropThatIsLeftInPlaceHidesNoLaterChange(t *testing.T) {
	h := streamtest.New(stream.Config{})
	defer h.Crash()
	in := h.Input[string]()
	deploy := func(code func(lines), drop ...string) error {
		h.Deploy(func(job *stream.Job) { job.Drop(drop...); code(job.Read("in", in)) })
		in.Add("a")
		return h.Tick()
	}
	require.NoError(t, deploy(keep("state", same, same[bool])))
	require.NoError(t, deploy(keep("state", same, same[int]), "state"))
	require.ErrorContains(t, deploy(keep("state", same, same[string]), "state"), "run `weir state drop state`")
	assert.NoError(t, deploy(keep("state 2", same, same[string]), "state"))
}

func TestAnEarlyBatchIsNotRepeatedByCodeThatWouldLoseIt(t *testing.T) {
	store := durable()
	run := func(pipeline func(lines) lines, result error) error {
		job := stream.NewJob("j", stream.Config{Checkpoint: store, Clock: frozenClock{}, Logger: quiet})
		pipeline(job.Read("in", emitting("a"))).ForEachBatch(func(context.Context, stream.Batch[string]) error { return result })
		return job.Run(t.Context())
	}
	mixed := func(s lines) lines { return s.Union(s.Window("w", seconds(2, 1))) }
	require.ErrorIs(t, run(same, stream.Permanent(assert.AnError)), assert.AnError)
	require.ErrorIs(t, run(mixed, nil), stream.ErrIncompatible)
	require.NoError(t, run(same, nil))
	assert.NoError(t, run(mixed, nil))
}
