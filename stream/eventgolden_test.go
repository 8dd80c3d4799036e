package stream_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

var newEventGolden = flag.String("event-golden", "", "write a checkpoint on event time to this new file")

// newEventStory has each kind of thing that event time stores. That must never change.
func newEventStory() *story {
	s := &story{store: durable(), account: newAccount()}
	s.Harness = streamtest.New(stream.Config{Checkpoint: s.store})
	s.in = s.Input[string]()
	s.Skip(time.Hour)
	s.Deploy(func(job *stream.Job) {
		byLength := func(line string) time.Time { return time.Unix(int64(len(line)), 0) }
		timely, late := job.Read("in", s.in).EventTime("time", byLength, stream.Waiting{Lateness: 2 * time.Second, Idle: -1})
		pairs := words(timely)
		results := show(pairs.ReduceByKeyAndSession("sessions", stream.Sum, window.Session(9*time.Second)).Map(func(r window.Result[string, int]) count {
			return count{r.Key, r.Value}
		})).Union(show(pairs.JoinWithin("joined", pairs, 9*time.Second, stream.Sum).Stream))
		results.Window("records", seconds(20, 10)).Union(show(pairs.ReduceByKeyAndWindow("counts", stream.Sum, seconds(20, 10)).Stream)).Write("out", &s.out)
		late.Count()
	})
	return s
}

func TestAReleasedCheckpointOnEventTimeOpensWholeAndRewinds(t *testing.T) {
	first := []string{"a b", "a b c", "c c c c c c c"}
	last := strings.Repeat(" ", 99) // whose time completes everything
	end := func(s *story) []string {
		defer s.Crash()
		before := len(s.out.Batches())
		s.in.Add("a b c a b c a b", last)
		require.NoError(t, s.Tick())
		return slices.Sorted(slices.Values(slices.Concat(s.out.Records()[before:]...)))
	}
	fresh := newEventStory()
	fresh.in.Add(first...)
	require.NoError(t, fresh.Tick())
	fresh.Crash()
	_, err := open(t, fresh.store).CreateSavepoint(t.Context(), "kept", time.Unix(0, 0))
	require.NoError(t, err)
	writeGolden(t, *newEventGolden, fresh)
	want := end(fresh)
	require.Subset(t, want, []string{"(a,5)", "(c,10)", "(b,2)"})

	for _, version := range []string{"v1", "v2"} {
		resumed := newEventStory()
		resumed.load(t, "testdata/checkpoint-"+version+"-event-time.json")
		resumed.in.Add(first...)
		resumed.Skip(time.Second)
		assert.Equal(t, want, end(resumed))

		rewind(t, resumed.store, "kept")
		again := len(resumed.out.Batches())
		resumed.in.Add(last) // so that the tick waits until all is read again
		require.NoError(t, resumed.Tick())
		defer resumed.Crash()
		assert.ElementsMatch(t, want, slices.Concat(resumed.out.Records()[again:]...))
	}
}
