package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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

// A golden is a checkpoint that a release wrote: one job's, or the root and the shards in Jobs.
type golden struct {
	Head  []byte
	Blobs map[string][]byte
	Jobs  map[string]golden
}

func newGoldenSite(t *testing.T, file string) *site {
	s := newSite(t)
	s.env["WEIR_JOB"] = "test"
	data, err := os.ReadFile("../../stream/testdata/" + file)
	require.NoError(t, err)
	var g golden
	require.NoError(t, json.Unmarshal(data, &g))
	if g.Jobs == nil {
		g.Jobs = map[string]golden{"test": g}
	}
	store := state.Dir(s.env["WEIR_CHECKPOINT"])
	for job, part := range g.Jobs {
		require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: part.Head}))
		for name, blob := range part.Blobs {
			require.NoError(t, store.Put(t.Context(), job, name, blob))
		}
	}
	return s
}

// files returns all that is in the checkpoint's folder.
func (s *site) files() map[string]string {
	all := map[string]string{}
	require.NoError(s, filepath.WalkDir(s.env["WEIR_CHECKPOINT"], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all[path] = string(data)
		return err
	}))
	return all
}

// dumps returns the dump of each operator, having checked that `state get` agrees on a few keys.
func (s *site) dumps(flags ...string) map[string]string {
	s.Helper()
	all := map[string]string{}
	for _, entry := range s.decode[object]("status", flags...)["entries"].([]any) {
		name, kind := entry.(object)["name"].(string), checkpoint.Kind(entry.(object)["kind"].(string))
		if kind != checkpoint.Source && kind != checkpoint.Sink {
			all[name] = s.weir("state dump --json", append(flags, name)...).stdout
			s.requireGetAgrees(all[name], append(flags, name))
		}
	}
	return all
}

func (s *site) requireGetAgrees(dump string, args []string) {
	byKey := map[string][]string{}
	for line := range strings.Lines(dump) {
		var row object
		require.NoError(s, json.Unmarshal([]byte(line), &row))
		if key, found := row["key"]; found {
			byKey[keyText(key)] = append(byKey[keyText(key)], line)
		}
	}
	keys := slices.Sorted(maps.Keys(byKey))
	for _, key := range keys[:min(len(keys), 3)] {
		require.JSONEq(s, "["+strings.Join(byKey[key], ",")+"]", s.weir("state get --json", append(args, "--", key)...).stdout)
	}
}

func TestVersion1IsReadWithoutAWrite(t *testing.T) {
	for file, want := range map[string][]string{
		"checkpoint-v1.json":            {"RunningReduceByKey", `{"key":"b","ttl_start":` + toJSON(time.Unix(2, 0)) + `,"timer":null,"value":2.5}`},
		"checkpoint-v1-shards.json":     {"RunningReduceByKey", `{"key":"b","ttl_start":` + toJSON(time.Unix(2, 0)) + `,"timer":null,"value":2.5}`},
		"checkpoint-v1-event-time.json": {"time", `{"source":"in","partition":"records","event_time":` + toJSON(time.Unix(13, 0)) + `}`},
	} {
		t.Run(file, func(t *testing.T) {
			s := newGoldenSite(t, file)
			before := s.files()
			for _, line := range []string{"jobs", "status", "offsets", "verify", "savepoint list", "copy --to " + t.TempDir()} {
				s.weir(line)
			}
			dumps := s.dumps()
			assert.Contains(t, dumps[want[0]], want[1])
			for name, dump := range dumps {
				assert.NotEmpty(t, dump, name)
			}
			for _, p := range s.decode[[]object]("savepoint list") {
				s.dumps("--savepoint", p["name"].(string))
				s.weir("rewind --to", p["name"].(string))
			}
			assert.Equal(t, before, s.files())
		})
	}
}

func TestVersion1IsEditedBeforeAnyRun(t *testing.T) {
	s := newGoldenSite(t, "checkpoint-v1.json")
	want := s.dumps()
	assert.Contains(t, s.weir("state dump live").stdout, "from a socket")
	s.weir("skip --source live --partition saved-block-1 --offset 0 --execute")
	s.undo(s.weir("intent skip --execute"))
	for _, line := range []string{"intent drop", "ledger reset", "savepoint create old", "state drop live", "reshard --shards 2", "state drop Window", "reshard --shards 0", "rewind --to old --accept-loss"} {
		s.weir(line + " --execute")
		s.weir("verify")
		s.requireOnlyNeededBlobs()
	}
	assert.Equal(t, want, s.dumps())

	other := t.TempDir()
	s.weir("copy --execute --to", other)
	s.env["WEIR_CHECKPOINT"] = other
	assert.Equal(t, want, s.dumps())

	s.now = func() time.Time { return time.Unix(1, 0) }
	s.weir("clock reset --execute")
	assert.Contains(t, s.weir("state get RunningReduceByKey b").rows(), "b "+at(1)+" 2.5")
	assert.Contains(t, s.weir("state get ReduceByKeyAndWindow b").rows(), at(1)+" b 4")
	s.requireOnlyNeededBlobs()
}

// deployEventStory deploys the job that wrote checkpoint-v1-event-time.json.
func deployEventStory(h *streamtest.Harness, in *streamtest.Input[string], out *streamtest.Output[string]) {
	text := func(p total) string { return fmt.Sprint(p) }
	spec := window.Sliding(20*time.Second, 10*time.Second)
	h.Deploy(func(job *stream.Job) {
		byLength := func(line string) time.Time { return time.Unix(int64(len(line)), 0) }
		timely, late := job.Read("in", in).EventTime("time", byLength, stream.Waiting{Lateness: 2 * time.Second, Idle: -1})
		late.Count()
		pairs := stream.AsKeyed(timely.FlatMap(strings.Fields).Map(func(word string) total { return total{Key: word, Value: 1} }))
		sessions := pairs.ReduceByKeyAndSession("sessions", stream.Sum, window.Session(9*time.Second)).Map(func(r window.Result[string, int]) string {
			return text(total{Key: r.Key, Value: r.Value})
		})
		results := sessions.Union(pairs.JoinWithin("joined", pairs, 9*time.Second, stream.Sum).Map(text))
		results.Window("records", spec).Union(pairs.ReduceByKeyAndWindow("counts", stream.Sum, spec).Map(text)).Write("out", out)
	})
}

func TestAJobIsRewoundToASavepointOfVersion1(t *testing.T) {
	s := newGoldenSite(t, "checkpoint-v1-event-time.json")
	old, h := s.dumps(), s.harness()
	in, out := h.Input[string](), new(streamtest.Output[string])
	deployEventStory(h, in, out)
	finish := func() []string {
		before := len(out.Batches())
		in.Add(strings.Repeat(" ", 99)) // Its time completes everything.
		require.NoError(t, h.Tick())
		h.Crash()
		s.requireOnlyNeededBlobs()
		return slices.Sorted(slices.Values(slices.Concat(out.Records()[before:]...)))
	}
	in.Add("a b", "a b c", "c c c c c c c")
	h.Skip(time.Hour + time.Second)
	want := finish()
	require.Subset(t, want, []string{"(a,2)", "(c,8)"})
	assert.Regexp(t, `sessions +session window`, s.weir("status").stdout)
	assert.Equal(t, old, s.dumps("--savepoint", "kept"))

	s.weir("rewind --to kept --execute")
	assert.Equal(t, old, s.dumps())
	assert.Equal(t, want, finish())
	s.weir("verify")
}
