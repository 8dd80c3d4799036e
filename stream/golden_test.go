package stream_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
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

var (
	newGolden = flag.String("golden", "", "write a checkpoint in the current format to this new file")
	longRun   = flag.Int("batches", 2000, "how many batches the long run has")
)

type visit struct {
	Page string
	At   time.Time
	Tags []string
}

// everyOperator uses each stateful operator, and each kind of encoding.
func everyOperator(s lines) lines {
	pairs, spec := words(s), seconds(4, 1)
	visits := pairs.MapWithState("MapWithState", func(word string, _ int, s *stream.State[visit]) string {
		before, _ := s.Get()
		s.Set(visit{word, s.Time().UTC(), append(before.Tags, "x")})
		s.SetTimer(s.Time().Add(3 * time.Second))
		return fmt.Sprint(before.At.Unix(), before.Tags)
	}).OnTimer(func(word string, _ *stream.State[visit]) string { return "timer " + word })
	return visits.Union(
		show(pairs.UpdateStateByKey("UpdateStateByKey", updateFns["below5"]).Stream),
		show(pairs.MapValues(func(n int) float64 { return float64(n) / 2 }).RunningReduceByKey("RunningReduceByKey", stream.Sum).WithTTL(4*time.Second).StateSnapshots().Stream),
		s.Dedupe("Dedupe", func(line string) uint8 { return line[0] }, time.Minute),
		s.Window("Window", spec),
		show(s.CountByWindow("CountByWindow", spec)),
		s.ReduceByWindow("ReduceByWindow", func(a, b string) string { return max(a, b) }, spec),
		show(stream.CountByValueAndWindow(s.Map(func(line string) mean { return mean{len(line), 1} }), "CountByValueAndWindow", spec).Stream),
		show(pairs.ReduceByKeyAndWindow("ReduceByKeyAndWindow", stream.Sum, spec).Stream),
		show(pairs.GroupByKeyAndWindow("GroupByKeyAndWindow", spec)),
		show(pairs.CombineByKeyAndWindow("CombineByKeyAndWindow", newMean, mean.add, mean.merge, spec).Stream),
	).Sort(strings.Compare)
}

func show[T any](s stream.Stream[T]) lines { return s.Map(func(r T) string { return fmt.Sprint(r) }) }

// A golden is a checkpoint and its sink, as a crash in batch 3 left them.
type golden struct {
	Head    []byte
	Blobs   map[string][]byte
	Ledgers map[string][]byte
	Paid    int
}

// A story is the job behind the golden files. What it stores must never change.
type story struct {
	*streamtest.Harness
	store   state.Store
	in      *streamtest.Input[string]
	live    chan func(*stream.Feed[string]) // calls for a source that cannot replay
	out     streamtest.Output[string]
	account *account
}

var beforeCrash = [][]string{{"a b a", "山川"}, {"b b b b", "a long word: antidisestablishment"}, {"c a"}}

func newStory(config stream.Config) *story {
	s := &story{store: durable(), account: newAccount(), live: make(chan func(*stream.Feed[string]))}
	config.Checkpoint = s.store
	s.Harness = streamtest.New(config)
	s.in = s.Input[string]()
	s.Deploy(func(job *stream.Job) {
		in := job.Read("in", s.in).Union(job.Read("live", sourceFunc[string](s.serve)))
		everyOperator(in).Write("out", &s.out)
		in.Count().Write("account", s.account)
	})
	return s
}

func (s *story) serve(ctx context.Context, feed *stream.Feed[string]) error {
	for {
		select {
		case call := <-s.live:
			call(feed)
		case <-ctx.Done():
			return nil
		}
	}
}

// begin tells the story up to its crash.
func (s *story) begin(t *testing.T) {
	for _, batch := range beforeCrash[:2] {
		s.in.Add(batch...)
		require.NoError(t, s.Tick())
	}
	emitted := make(chan error)
	s.live <- func(feed *stream.Feed[string]) { emitted <- feed.Emit("from a socket") }
	require.NoError(t, <-emitted)
	s.in.Add(beforeCrash[2]...)
	require.NoError(t, s.CrashBeforeCommit())
}

// end tells the rest, and returns all that was emitted from batch 3 on.
func (s *story) end(t *testing.T) [][]string {
	for _, batch := range [][]string{{"a", "d"}, {}, {}, {}, {}} {
		s.in.Add(batch...)
		require.NoError(t, s.Tick())
	}
	require.NoError(t, s.Stop())
	batches := s.out.Records()
	return append(batches[len(batches)-6:], []string{strconv.Itoa(s.account.sum)})
}

func (s *story) save(t *testing.T, job string) golden {
	g := golden{Blobs: map[string][]byte{}, Ledgers: s.account.ledgers, Paid: s.account.sum}
	names, err := s.store.List(t.Context(), job)
	require.NoError(t, err)
	for _, name := range names {
		g.Blobs[name], err = s.store.Get(t.Context(), job, name)
		require.NoError(t, err)
	}
	g.Head, err = s.store.Head(t.Context(), job)
	require.NoError(t, err)
	return g
}

// writeGolden saves a story's checkpoint to a new file, if one is named.
func writeGolden(t *testing.T, file string, s *story) {
	if file != "" {
		writeNew(t, file, s.save(t, "test"))
	}
}

func writeNew[T any](t *testing.T, file string, value T) {
	data, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	require.NoFileExists(t, file)
	require.NoError(t, os.WriteFile(file, append(data, '\n'), 0o644))
}

func (s *story) load(t *testing.T, file string) {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var g golden
	require.NoError(t, json.Unmarshal(data, &g))
	s.put(t, "test", g)
}

func (s *story) put(t *testing.T, job string, g golden) {
	for name, data := range g.Blobs {
		require.NoError(t, s.store.Put(t.Context(), job, name, data))
	}
	require.NoError(t, s.store.Swap(t.Context(), job, state.Swap{New: g.Head}))
	s.account.ledgers, s.account.sum = g.Ledgers, g.Paid
}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	fresh := newStory(stream.Config{})
	fresh.begin(t)
	writeGolden(t, *newGolden, fresh)
	want := fresh.end(t)
	require.Subset(t, want[2], []string{"timer b", "(a,3)", "(a,[1 1 1 1])", "(socket,1/1)"})

	for i, version := range []string{"v1", "v1", "v2", "v2"} {
		resumed := newStory(stream.Config{StateLimit: i % 2})
		resumed.load(t, "testdata/checkpoint-"+version+".json")
		resumed.in.Add(slices.Concat(beforeCrash...)...)
		resumed.Skip(3 * time.Second)
		assert.Equal(t, want, resumed.end(t), "%s with a limit of %d", version, i%2)
	}
}

// A gauge is the most that a checkpoint has been seen to hold.
type gauge struct{ head, blobs, bytes int }

func (g *gauge) measure(saved golden) {
	bytes := 0
	for _, blob := range saved.Blobs {
		bytes += len(blob)
	}
	*g = gauge{max(g.head, len(saved.Head)), max(g.blobs, len(saved.Blobs)), max(g.bytes, bytes)}
}

// A restore reads each blob once, so these bound its time too.
func TestACheckpointStaysBoundedOverALongRun(t *testing.T) {
	t.Run("alone", func(t *testing.T) { testLongRun(t, -1, 1) })
	t.Run("with two savepoints", func(t *testing.T) { testLongRun(t, 2, 3) })
}

func testLongRun(t *testing.T, savepoints, copies int) {
	s := newStory(stream.Config{Savepoints: savepoints, History: 200 * time.Second})
	s.Deploy(func(job *stream.Job) {
		pairs := words(job.Read("in", s.in))
		pairs.RunningReduceByKey("ever-new keys", stream.Sum).WithTTL(100*time.Second).Count().Write("account", s.account)
		pairs.ReduceByKeyAndWindow("many panes", stream.Sum, seconds(300, 1)).Count()
		pairs.Filter(func(p count) bool { return len(p.Key) > 20 }).ReduceByKeyAndWindow("one endless pane", stream.Sum, seconds(1e6, 1e6)).Count()
		pairs.Window("records", seconds(50, 10)).Count()
	})
	defer s.Crash()
	var halves [2]gauge
	for i := range *longRun {
		s.in.Add(fmt.Sprintf("%08d %0100d", i, i%7))
		require.NoError(t, s.Tick())
		if i%7 == 0 {
			halves[2*i / *longRun].measure(s.save(t, "test"))
		}
	}
	t.Logf("at most %+v in the first half, and %+v in the second", halves[0], halves[1])
	assert.Less(t, halves[1].head, 16<<10)
	assert.Less(t, halves[1].blobs, copies*130)
	assert.Less(t, halves[1].bytes, copies*200<<10)
}
