package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/testing/testserver"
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

	assert.Equal(t, []string{"PANE-END KEY VALUE", at(1) + " a 2", at(2) + " a 1", ""}, s.weir("state get counts a").rows())
	assert.Equal(t, []string{"PANE-END RECORD", at(1) + " b", at(1) + " a", at(1) + " a", at(2) + " a", ""}, s.weir("state dump recent").rows())
	assert.Contains(t, s.weir("state dump seen").rows(), "a "+at(2)+" "+at(62)+" 1")
	assert.Regexp(t, `counts +keyed window +10s every 1s +- +2 +\d+ B`, s.weir("status").stdout)
	s.refuses("have no keys", "state get recent a")
	s.refuses("stores no keys or records", "state dump in")
}

// harness returns a job on a manual clock, whose checkpoint is the site's.
func (s *site) harness() *streamtest.Harness {
	s.env["WEIR_JOB"] = "test"
	h := streamtest.New(stream.Config{Checkpoint: state.Dir(s.env["WEIR_CHECKPOINT"])})
	s.Cleanup(h.Crash)
	return h
}

func at(seconds int64) string { return show(time.Unix(seconds, 0)) }

func TestDumpShowsWhatEventTimeStores(t *testing.T) {
	type event struct {
		Key       string
		MS, Value int
	}
	s := newSite(t)
	h := s.harness()
	input := h.Input[event]()
	h.Skip(time.Hour)
	h.Deploy(func(job *stream.Job) {
		timely, late := job.Read("in", input).EventTime("time", func(e event) time.Time { return time.UnixMilli(int64(e.MS)) }, stream.Waiting{Lateness: 1500 * time.Millisecond})
		late.ForEachBatch(discard)
		lefts := stream.AsKeyed(timely.Map(func(e event) total { return total{Key: e.Key, Value: e.Value} }))
		rights := lefts.Filter(func(p total) bool { return p.Key == "a" })
		lefts.ReduceByKeyAndSession("visits", stream.Sum, window.Session(time.Minute)).ForEachBatch(discard)
		lefts.JoinWithin("pairs", rights, time.Minute, stream.Sum).ForEachBatch(discard)
	})
	for _, batch := range [][]event{{{"b", 1000, 0}, {"a", 2000, 5}, {"c", 3250, 1}}, {{"d", 5000, 3}, {"d", 3750, 2}}} {
		input.Add(batch...)
		require.NoError(t, h.Tick())
	}
	ms := func(n int64) string { return show(time.UnixMilli(n)) }

	assert.Equal(t, []string{"KEY START END VALUE", "d " + ms(3750) + " " + at(65) + " 5", ""}, s.weir("state get visits d").rows())
	assert.Equal(t, []string{
		"KEY SIDE UNTIL MATCHED VALUE", "a left " + at(62) + " true 5", "a right " + at(62) + " - 5", "b left " + at(61) + " false 0", "c left " + ms(63250) + " false 1", "",
	}, s.weir("state dump pairs").rows())
	assert.Len(t, s.decode[[]object]("state get pairs a"), 2)
	waiting := s.weir("state dump --json", "pairs"+checkpoint.Waiting).rows()
	require.Len(t, waiting, 3, "the record that the watermark has passed is not shown")
	assert.Contains(t, waiting[0], toJSON(time.UnixMilli(3750)))
	assert.Equal(t, []string{"SOURCE PARTITION EVENT-TIME", "in records " + at(5), ""}, s.weir("state dump time").rows())
	s.refuses("holds event times, which have no keys", "state get time a")
	assert.Subset(t, s.weir("state drop time").rows(), []string{"time event-time clock 1 partition -"})
	assert.Regexp(t, `time +event-time clock +1 +- +-\n`, s.weir("status").stdout)
}

func TestATimerOutlastsItsValue(t *testing.T) {
	s := newSite(t)
	h := s.harness()
	input := h.Input[string]()
	h.Deploy(func(job *stream.Job) {
		stream.CountByValue(job.Read("in", input)).MapWithState("seen", func(key string, n int, state *stream.State[int]) int {
			if state.Set(n); key == "timed" {
				state.SetTimer(state.Time().Add(time.Minute))
			}
			return n
		}).WithTTL(2 * time.Second).OnTimer(func(string, *stream.State[int]) int { return 0 }).ForEachBatch(discard)
	})
	input.Add("timed", "plain")
	for range 5 {
		require.NoError(t, h.Tick())
	}
	assert.Equal(t, []string{"KEY TIMER", "timed " + at(61), ""}, s.weir("state dump seen").rows())
	s.refuses("has no key", "state get seen plain")
}

// requireLookup checks whether the bytes of a key follow from its JSON, and that it is found either way.
func requireLookup[K comparable](t *testing.T, key K, encodable bool) {
	t.Run(fmt.Sprintf("%T", key), func(t *testing.T) {
		keys, err := codec.ForKey[K]()
		require.NoError(t, err)
		var w codec.Writer
		keys.Write(&w, key)
		shown, err := decode(keys.Schema, string(w.Bytes))
		require.NoError(t, err)
		typed := toJSON(shown)
		if keys.Schema[""] == "string" {
			typed = keyText(shown)
		}
		parsed, err := parseKey(keys.Schema, typed)
		require.NoError(t, err)
		encoded, ok := encodeKey(keys.Schema, parsed)
		require.Equal(t, encodable, ok)
		require.True(t, !ok || string(encoded) == string(w.Bytes), "%x is not %x", encoded, w.Bytes)

		s := newSite(t)
		s.keep(map[K]int{*new(K): 1, key: 2})
		found := s.decode[[]object]("state get s", "--", typed)
		require.Len(t, found, 1)
		assert.Equal(t, 2.0, found[0]["value"])
	})
}

func TestGetLooksUpEveryKeyThatItCanEncode(t *testing.T) {
	type inner struct {
		On   bool
		Pair [2]int8
	}
	type outer struct {
		Zebra  string
		A      float32
		Long   float64 `json:"a_long_name"`
		Absent int     `cbor:",omitempty"`
		ID     [4]byte
		Count  uint16
		Inner  inner
	}
	type numbered struct {
		N int `cbor:"1,keyasint"`
	}
	requireLookup(t, "tea", true)
	requireLookup(t, true, true)
	requireLookup(t, int16(-300), true)
	requireLookup(t, uint64(math.MaxUint64), true)
	requireLookup(t, float32(0.1), true)
	requireLookup(t, [3]byte{1, 2, 3}, true)
	requireLookup(t, outer{"z", 0.1, -2, 0, [4]byte{127}, 1000, inner{true, [2]int8{-1, 100}}}, true)
	requireLookup(t, "\xff", false)
	requireLookup(t, math.Inf(1), false)
	requireLookup(t, numbered{7}, false)
	requireLookup(t, netip.MustParseAddr("127.0.0.1"), false)
}

func TestGetReadsOnlyTheFilesThatMayHaveTheKey(t *testing.T) {
	s := newSite(t)
	s.keep(map[string]int{"old": 1})
	lost := s.blobs()
	s.keep(map[string]int{"new": 2})
	for _, path := range lost {
		require.NoError(t, os.Remove(path))
	}
	assert.Contains(t, s.weir("state get s new").rows(), "new 2")
	s.refuses("is missing", "state dump s")
}

func TestADumpIsSortedAndAlignedAtAnySize(t *testing.T) {
	scratch := checkpoint.Local{Cache: segment.Cache{Folder: t.TempDir()}, Indexes: sst.NewBudget(0), FileBytes: 256, Workers: 1}.Scratch(nil)
	d, want := newDump(scratch, newTable("key", "value"), false), newTable("key", "value")
	defer d.close()
	keys := []string{"", "a", "a\x00", "a\x00\x00", "a\x00b", "a\x01", "ab"}
	for i := range 1000 {
		keys = append(keys, fmt.Sprint("k", i))
	}
	slices.Sort(keys)
	for i := range keys {
		want.add(keys[i], i)
		shuffled := i * 37 % len(keys)
		require.NoError(t, d.add(t.Context(), appendKeyOrder(nil, codec.Schema{"": "string"}, keys[shuffled]), []any{keys[shuffled], shuffled}))
	}
	var got strings.Builder
	require.NoError(t, d.print(t.Context(), &got))
	assert.Equal(t, want.String(), got.String())
}

func TestDumpSortsFloatsByValue(t *testing.T) {
	s := newSite(t)
	s.keep(map[float64]int{math.Inf(1): 6, 10: 5, 9.5: 4, 0: 3, -2: 2, -10: 1, math.Inf(-1): 0})
	assert.Equal(t, []string{"KEY VALUE", "-Inf 0", "-10 1", "-2 2", "0 3", "9.5 4", "10 5", "+Inf 6", ""}, s.weir("state dump s").rows())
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

// replaceEveryFile runs the job until it has merged away the files that it had.
func (s *site) replaceEveryFile() {
	before := slices.DeleteFunc(s.blobs(), func(path string) bool { return filepath.Base(path) == "started" })
	for range 8 {
		s.keep(map[string]int{"new": 1})
	}
	for _, path := range before {
		require.NoFileExists(s, path)
	}
}

func TestAReadStartsAgainIfTheJobFreesABlob(t *testing.T) {
	s := newSite(t)
	s.keep(map[string]int{"old": 1})
	a := &app{getenv: s.getenv, job: s.env["WEIR_JOB"]}
	var failures []error
	require.NoError(t, a.readState(t.Context(), "s", func(c contents) error {
		if failures == nil {
			s.replaceEveryFile()
		}
		err := c.all(t.Context(), func([]byte, ...any) error { return nil })
		failures = append(failures, err)
		return err
	}))
	require.Len(t, failures, 2)
	assert.ErrorIs(t, failures[0], checkpoint.ErrCorrupt)
}

func TestAScanOutlastsTheBlobsThatItReads(t *testing.T) {
	for name, address := range map[string]string{"folder": t.TempDir(), "Redis": testserver.Redis(t) + "?accept_loss=true"} {
		t.Run(name, func(t *testing.T) {
			s, large := newSite(t), strings.Repeat("v", 200<<10)
			s.env["WEIR_CHECKPOINT"], s.config.StateLimit = address, 4<<20 // This puts the values in several files.
			s.keep(map[int]string{1: large, 2: large, 3: large, 4: large, 5: large, 6: large})
			a, rows := &app{getenv: s.getenv, job: s.env["WEIR_JOB"]}, 0
			require.NoError(t, a.readState(t.Context(), "s", func(c contents) error {
				require.Greater(t, len(slices.Collect(c.Rows.Files)), 1)
				return c.all(t.Context(), func([]byte, ...any) error {
					if rows++; rows == 1 {
						s.weir("savepoint delete --execute", s.decode[object]("state drop s --execute")["undo"].(string))
					}
					return nil
				})
			}))
			assert.Equal(t, 6, rows)
		})
	}
}
