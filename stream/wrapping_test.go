package stream_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// wrapped hides every method that a store is not required to have.
type wrapped struct{ state.Store }

func logTo(log *bytes.Buffer) *slog.Logger { return slog.New(slog.NewTextHandler(log, nil)) }

func TestWrappedMemoryKeepsNoCheckpointAndFlushesItsWindows(t *testing.T) {
	var log bytes.Buffer
	store := wrapped{wrapped{state.Memory()}}
	job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: logTo(&log)})
	var out streamtest.Output[count]
	words(job.Read("in", emitting("a a"))).ReduceByKeyAndWindow("w", stream.Sum, seconds(86400, 86400)).Write("out", &out)
	require.NoError(t, job.Run(t.Context()))

	assert.Equal(t, [][]count{{{"a", 2}}}, out.Records())
	jobs, err := store.Jobs(t.Context())
	require.NoError(t, err)
	assert.Empty(t, jobs)
	assert.Regexp(t, `WARN.*wraps state.Memory\(\).*state.Fake\(\)`, log.String())
}

func TestEveryStartSaysWhatItStartsFrom(t *testing.T) {
	run := func(store state.Store) string {
		var log bytes.Buffer
		job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: logTo(&log)})
		job.Read("in", emitting("a")).Write("out", new(streamtest.Output[string]))
		require.NoError(t, job.Run(t.Context()))
		return log.String()
	}
	store := state.Fake()
	assert.Contains(t, run(store), "starting a new checkpoint")
	assert.Contains(t, run(store), "resuming from the checkpoint")
	assert.Contains(t, run(state.Memory()), "starting afresh, with no checkpoint")
	assert.Contains(t, run(nil), "starting afresh, with no checkpoint")
}

func TestAStartAfterACrashInTheFirstBatchSaysThatItResumes(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, stream.Config{Logger: logTo(&log)}, totals)
	r.in.Add("a")
	require.NoError(t, r.CrashBeforeCommit())
	log.Reset()
	r.tick()
	require.NoError(t, r.Stop())
	assert.Contains(t, log.String(), "resuming from the checkpoint")
	assert.NotContains(t, log.String(), "new checkpoint")
}

func TestATransactionalSinkBehindAPlainOneIsRefused(t *testing.T) {
	h, account := streamtest.New(stream.Config{}), newAccount()
	t.Cleanup(h.Crash)
	in := h.Input[int]()
	h.Deploy(func(job *stream.Job) { job.Read("in", in).Write("out", struct{ stream.Sink[int] }{account}) })
	in.Add(5)
	require.ErrorContains(t, h.Tick(), "embed stream.TransactionalSink")
	assert.Zero(t, account.sum)

	h.Deploy(func(job *stream.Job) {
		job.Read("in", in).Write("out", struct{ stream.TransactionalSink[int] }{account})
	})
	require.NoError(t, h.CrashBeforeCommit())
	require.NoError(t, h.Tick())
	assert.Equal(t, 5, account.sum)
}

func TestASinkThatFailsForGoodNamesTheBatchsRanges(t *testing.T) {
	h := streamtest.New(stream.Config{})
	t.Cleanup(h.Crash)
	in := h.Input[int]()
	h.Deploy(func(job *stream.Job) {
		job.Read("in", in).ForEachBatch(func(context.Context, stream.Batch[int]) error { return stream.Permanent(errors.New("refused")) })
	})
	in.Add(1, 2, 3)
	assert.Regexp(t, `batch 1: .*refused \(the batch read "in", partition ".*", offsets 0 to 3\)`, h.Tick())
}

func TestAFolderThatLacksAFileOfItsHeadIsCorrupt(t *testing.T) {
	for missing := range 2 { // the head itself, and its marker
		folder := t.TempDir()
		r := newRig(t, stream.Config{Checkpoint: state.Dir(folder)}, totals)
		r.tick("a")
		require.NoError(t, r.Stop())
		files, err := filepath.Glob(filepath.Join(folder, "test", "head", "*"))
		require.NoError(t, err)
		require.Len(t, files, 2)
		backup := filepath.Join(t.TempDir(), "backup")
		require.NoError(t, os.CopyFS(backup, os.DirFS(folder)))
		require.NoError(t, os.Remove(files[missing]))
		assert.ErrorIs(t, r.Tick(), stream.ErrCorrupt)

		require.NoError(t, os.RemoveAll(folder))
		require.NoError(t, os.Rename(backup, folder))
		assert.Equal(t, []count{{"a", 2}}, r.tick("a"))
	}
}
