package redissink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

func TestWrappedCountersStillRefuseEarlyUpdates(t *testing.T) {
	w, h := newWriter(t, connect(t, testserver.Redis(t)), counters), streamtest.New(stream.Config{})
	t.Cleanup(h.Crash)
	h.Skip(time.Hour)
	in := h.Input[int64]()
	deploy := func(spec window.Spec) {
		h.Deploy(func(job *stream.Job) {
			timely, late := job.Read("in", in).EventTime("time", func(s int64) time.Time { return time.Unix(s, 0) }, stream.Waiting{})
			late.Count()
			timely.MapToPair(func(int64) (string, int) { return "rain", 1 }).
				ReduceByKeyAndWindow("minutes", stream.Sum, spec).
				Map(func(p stream.Pair[string, int]) row { return row{"oslo", p.Key, p.Value} }).
				Write("out", struct{ stream.TransactionalSink[row] }{w.TransactionalSink})
		})
	}
	deploy(window.Tumbling(time.Minute).WithEarlyUpdates())
	in.Add(10, 20)
	require.ErrorContains(t, h.Tick(), `it would take each early update of "minutes" for new records; give it a window of its own, without them`)
	assert.Empty(t, w.output())

	deploy(window.Tumbling(time.Minute))
	in.Add(30, 200)
	require.NoError(t, h.Tick())
	require.NoError(t, h.Tick())
	assert.Equal(t, []row{{"oslo", "rain", 3}}, w.output())
}
