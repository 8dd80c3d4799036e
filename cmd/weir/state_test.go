package main

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

// keep runs a job that stores pairs as the state "s".
func (s *site) keep[K comparable, V any](pairs map[K]V) {
	var batch []stream.Pair[K, V]
	for key, value := range pairs {
		batch = append(batch, stream.Pair[K, V]{Key: key, Value: value})
	}
	job := s.newJob()
	stream.AsKeyed(job.Read("in", stream.Queue(batch))).RunningReduceByKey("s", func(_, v V) V { return v }).ForEachBatch(discard)
	require.NoError(s, job.Run(s.Context()))
}

func TestDumpAlignsAndEscapesText(t *testing.T) {
	s := newSite(t)
	s.keep(map[string]int{"热搜榜": 1, "a\tb": 20, "\x1b[2J": 3, "\xff": 4, "\xfe": 5, "": 6, "\u202e": 7})
	assert.Equal(t, `KEY      VALUE
""           6
\x1b[2J      3
\xfe         5
\xff         4
a\tb        20
\u202e       7
热搜榜       1
`, s.weir("state dump s").stdout)
	assert.Contains(t, s.weir("state dump s --json").stdout, `{"key":"\u202e","ttl_start":null,"timer":null,"value":7}`+"\n")
	for key, want := range map[string]float64{"\xff": 4, `\xfe`: 5, "热搜榜": 1, "": 6} {
		assert.Equal(t, want, s.decode[[]object]("state get s", key)[0]["value"])
	}
	s.refuses(`"s" has no key b`, "state get s b")
	s.refuses(`the job has "in", "s"`, "state dump t")
}

func TestDumpSortsNumbersByValue(t *testing.T) {
	s := newSite(t)
	s.keep(map[int64]float64{10: math.NaN(), 9: math.Inf(-1), -1: 0.5, math.MaxInt64: 1})
	assert.Equal(t, []string{" KEY VALUE", " -1 0.5", " 9 -Inf", " 10 NaN", "9223372036854775807 1", ""}, s.weir("state dump s").rows())
	assert.Equal(t, 0.5, s.decode[[]object]("state get s", "--", "-1")[0]["value"])
	s.refuses("has no key", "state get s 9223372036854775806")
	s.refuses("as JSON", "state get s ten")
}

func TestStructsAreJSON(t *testing.T) {
	type place struct{ X, Y int }
	type value struct {
		Mean    float64
		ByID    map[int]string
		ByPlace map[place][]*float64
		Missing *int
	}
	s, nan := newSite(t), math.NaN()
	s.keep(map[place]value{{1, 2}: {nan, map[int]string{7: "\xff"}, map[place][]*float64{{3, 4}: {&nan, nil}}, nil}, {5, 6}: {}})
	assert.JSONEq(t, `[{"key": {"X": 1, "Y": 2}, "ttl_start": null, "timer": null, "value":
		{"Mean": "NaN", "ByID": {"7": "\\xff"}, "ByPlace": {"{\"X\":3,\"Y\":4}": ["NaN", null]}, "Missing": null}}]`,
		s.weir("state get s --json", `{"Y": 2, "X": 1}`).stdout)
}

func TestDumpShowsPanesAndTimes(t *testing.T) {
	s := newSite(t)
	folder := t.TempDir()
	h := streamtest.New(stream.Config{Checkpoint: state.Dir(folder)})
	input, spec := h.Input[string](), window.Sliding(10*time.Second, time.Second)
	h.Deploy(func(job *stream.Job) {
		values := job.Read("in", input)
		values.Window("recent", spec).ForEachBatch(discard)
		stream.CountByValueAndWindow(values, "counts", spec).ForEachBatch(discard)
		stream.CountByValue(values).MapWithState("seen", func(_ string, n int, state *stream.State[int]) int {
			state.Set(n)
			state.SetTimer(state.Time().Add(time.Minute))
			return n
		}).WithTTL(time.Hour).OnTimer(func(string, *stream.State[int]) int { return 0 }).ForEachBatch(discard)
	})
	for _, batch := range [][]string{{"b", "a", "a"}, {"a"}} {
		input.Add(batch...)
		require.NoError(t, h.Tick())
	}
	require.NoError(t, h.Stop())
	s.env["WEIR_CHECKPOINT"] = folder
	s.env["WEIR_JOB"] = s.decode[[]object]("jobs")[0]["job"].(string)

	at := func(seconds int64) string { return show(time.Unix(seconds, 0)) }
	assert.Equal(t, []string{"PANE-END KEY VALUE", at(1) + " a 2", at(2) + " a 1", ""}, s.weir("state get counts a").rows())
	assert.Equal(t, []string{"PANE-END RECORD", at(1) + " b", at(1) + " a", at(1) + " a", at(2) + " a", ""}, s.weir("state dump recent").rows())
	assert.Contains(t, s.weir("state dump seen").rows(), "a "+at(2)+" "+at(62)+" 1")
	assert.Regexp(t, `counts +keyed window +10s every 1s +- +2 +\d+ B`, s.weir("status").stdout)
	s.refuses("have no keys", "state get recent a")
	s.refuses("stores no keys or records", "state dump in")
}

func TestDumpShowsSavedRecords(t *testing.T) {
	s := newSite(t)
	s.config.Clock = frozenClock{} // or a tick could bring the sink a batch before there are records
	job := s.newJob()
	job.Read("in", stream.Queue([]string{"a", "b"})).ForEachBatch(func(context.Context, stream.Batch[string]) error {
		return stream.Permanent(errors.New("the sink is broken"))
	})
	require.Error(t, job.Run(t.Context()))
	assert.Equal(t, []string{"PARTITION OFFSET RECORD", "saved-block-1 0 a", "saved-block-1 1 b", ""}, s.weir("state dump in").rows())
}

func TestAReadStartsAgainIfTheJobFreesABlob(t *testing.T) {
	s := newSite(t)
	s.keep(map[string]int{"old": 1})
	a := &app{getenv: s.getenv, job: s.env["WEIR_JOB"]}
	var failures []error
	require.NoError(t, a.read(t.Context(), func(j job, m *checkpoint.Manifest) error {
		if failures == nil { // enough to replace the snapshot
			s.keep(map[string]int{strings.Repeat("k", 64<<10): 1})
			s.keep(map[string]int{"new": 1})
		}
		_, err := j.Frames(t.Context(), m.Entries["s"].Log)
		failures = append(failures, err)
		return err
	}))
	require.Len(t, failures, 2)
	assert.ErrorIs(t, failures[0], checkpoint.ErrCorrupt)
}
