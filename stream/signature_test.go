package stream_test

import (
	"cmp"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

// A sharded job that crashed in mid-batch can go on only under the same signature. These
// are the ones that the release with format version 1 stored.
func TestPipelinesKeepTheirReleasedSignatures(t *testing.T) {
	type (
		pair  = stream.Pair[string, int]
		pairs = stream.Keyed[string, int]
	)
	second, sum := window.Tumbling(time.Second), stream.Sum[int]
	enriched := func(n, _ int, _ bool) int { return n }
	onTime := func(s pairs) pairs {
		timely, late := s.Stream.EventTime("time", func(p pair) time.Time { return time.Unix(int64(p.Value), 0) }, stream.Waiting{Lateness: time.Second})
		late.Count()
		return stream.AsKeyed(timely)
	}
	remember := func(_ string, n int, _ *stream.State[int]) int { return n }
	for want, pipeline := range map[string]func(*stream.Job, pairs){
		"5751a388ff7b99e7": func(_ *stream.Job, s pairs) {
			good, bad := s.TryMap(func(p pair) (pair, error) { return p, nil }, func(p pair, _ error) pair { return p })
			stream.AsKeyed(good.Union(bad).MapPartitions(func(p []pair) []pair { return p })).FlatMapValues(func(int) []int { return nil }).Keys().Count()
			s.TopN(1, stream.ByValue).Sort(stream.ByKey).Transform(func(stream.Batch[pair]) []int { return nil }).Reduce(sum).Publish("top")
			s.TopNByKey(2, cmp.Compare).Count()
			s.ReduceByKey(sum).Filter(func(pair) bool { return true }).MapValues(func(n int) int { return n }).GroupByKey().Count()
			s.Join(stream.CountByValue(s.Keys()), sum).CoGroup(s, func(_, _ []int) int { return 0 }).Values().Count()
		},
		"41ffba0028732010": func(job *stream.Job, s pairs) {
			s.Lookup(func(context.Context, []string) (map[string]int, error) { return nil, nil }, stream.LookupLimits{}, enriched).Count()
			onTime(s).JoinTable(job.Table(time.Hour, func(context.Context) (map[string]int, error) { return nil, nil }), enriched).Window("rows", second).Count()
		},
		"411ed7466d5eb443": func(_ *stream.Job, s pairs) {
			stream.WithWindow(s.ReduceByKeyAndWindow("sums", sum, second)).Count()
			s.GroupByKeyAndWindow("groups", second).Count()
			s.Values().ReduceByWindow("total", sum, second).CountByWindow("count", second).Count()
			totals := s.RunningReduceByKey("totals", sum).WithTTL(time.Hour)
			totals.Expired().Union(totals.StateSnapshots()).Count()
			s.UpdateStateByKey("latest", func(_ []int, n int, _ bool) (int, bool) { return n, true }).Count()
			s.MapWithState("last", remember).Dedupe("seen", func(n int) int { return n }, time.Hour).Count()
		},
		"9cc9785efa48e843": func(_ *stream.Job, s pairs) {
			s = onTime(s)
			s.ReduceByKeyAndWindow("sums", sum, window.Spec{Length: time.Second, Slide: time.Second, Early: true}).Count()
			s.ReduceByKeyAndSession("sessions", sum, window.SessionSpec{Gap: time.Second}).Count()
			s.JoinWithin("joined", s, time.Second, sum).MapWithState("last", remember).CountByWindow("count", second).Count()
		},
	} {
		store := durable()
		h := streamtest.New(stream.Config{Checkpoint: store})
		h.Shard(2)
		in := h.Input[pair]()
		h.Deploy(func(job *stream.Job) { pipeline(job, stream.AsKeyed(job.Read("in", in))) })
		require.NoError(t, h.Tick())
		h.Crash()
		c, err := checkpoint.Open(t.Context(), store, "test/shard-0", slog.Default())
		require.NoError(t, err)
		assert.Equal(t, want, c.Manifest().Sharding.Graph)
	}
}

// The schema tells a recursive type by identity, so what waits must be stored as the
// user's own Pair, as it was in that release.
func TestWaitingPairsThatHoldPairsKeepTheirReleasedSchema(t *testing.T) {
	type tree struct{ Kids []stream.Pair[string, tree] }
	store := durable()
	h := streamtest.New(stream.Config{Checkpoint: store})
	in := h.Input[tree]()
	h.Deploy(func(job *stream.Job) {
		timely, late := job.Read("in", in).EventTime("time", func(tree) time.Time { return time.Unix(1, 0) }, stream.Waiting{})
		late.Discard()
		timely.Dedupe("seen", func(tree) string { return "" }, time.Hour).
			MapToPair(func(t tree) (string, tree) { return "", t }).
			MapWithState("last", func(string, tree, *stream.State[int]) int { return 0 }).Discard()
	})
	in.Add(tree{Kids: make([]stream.Pair[string, tree], 1)})
	require.NoError(t, h.Stop())
	c, err := checkpoint.Open(t.Context(), store, "test", slog.Default())
	require.NoError(t, err)
	for _, name := range []string{"seen", "last"} {
		assert.Equal(t, "like (.Record)", c.Manifest().Entries[name+checkpoint.Waiting].Layout.Value[".Record.value.Kids[]"], name)
	}
}
