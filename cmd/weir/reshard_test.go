package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/stream"
)

func TestReshardingChangesNoOutput(t *testing.T) {
	f := newFleet(t, 0)
	f.run(3)
	for _, shards := range []int{3, 2, 2, 0} {
		f.reshard(shards)
		f.run(3)
		f.weir("verify")
	}
	calm := f.fleet(0, stream.Config{})
	calm.run(f.ticks)
	assert.Equal(t, []string{"by-event", "pairs", "recent", "seen", "sums", "totals", "visits"}, calm.book.pages())
	assert.Equal(t, calm.book.sorted(), f.book.sorted())
}

func TestShardsAreReadAsOneJob(t *testing.T) {
	f := newFleet(t, 0)
	f.run(5)
	read := func() (all []string) {
		for _, line := range []string{"offsets", "state dump totals", "state dump seen", "state dump sums", "state dump by-event", "state dump recent", "state dump visits", "state dump pairs"} {
			all = append(all, slices.Sorted(slices.Values(f.weir(line).rows()))...)
		}
		return all
	}
	want := read()
	f = f.fleet(3, stream.Config{})
	f.run(5)
	assert.Equal(t, want, read())
	assert.Equal(t, sumTo(5), f.always())

	jobs := f.decode[[]object]("jobs")
	require.Len(t, jobs, 1)
	assert.Subset(t, jobs[0], object{"job": "test", "shards": 3.0, "state": "stopped"})
	status := f.decode[object]("status")
	require.Len(t, status["shards"], 3)
	assert.Subset(t, status["shards"].([]any)[2], object{"shard": 2.0, "state": "stopped", "batch": status["batch"]})
	assert.Regexp(t, `SHARD +STATE +OWNER +BATCH +KEYS +BYTES`, f.weir("status").stdout)
	f.weir("status --job test/shard-1")
}

func TestReshardIsADryRunAndCanBeUndone(t *testing.T) {
	f := newFleet(t, 0)
	f.run(2)
	assert.Equal(t, "Nothing to change.\n", f.weir("reshard --shards 0").stdout)
	assert.Contains(t, f.weir("reshard --shards 3").rows(), "(job) runs as one process 3 shards")
	f.run(1)
	change := f.weir("reshard --shards 3 --execute")
	assert.Contains(t, f.weir("status").rows(), " 2 not started")
	assert.Equal(t, sumTo(3), f.always())
	require.ErrorContains(t, f.harness.Tick(), "laid out for 3 shards")
	f.undo(change)
	f.run(1)
	assert.Equal(t, sumTo(4), f.always())
}

func TestSavepointsSurviveAReshard(t *testing.T) {
	f := newFleet(t, 0)
	f.run(1)
	f.weir("savepoint create alone")
	f.reshard(3)
	f.weir("savepoint create unseeded")
	f.run(2)
	f.weir("savepoint create three")
	f.run(1)
	f.reshard(2)
	f.run(1)
	manual := func() []string {
		return slices.DeleteFunc(f.savepoints(), func(name string) bool { return strings.HasPrefix(name, "undo-") })
	}
	for _, shards := range []int{2, 0} {
		f.reshard(shards)
		assert.Equal(t, []string{"alone", "unseeded", "three"}, manual())
		for name, ticks := range map[string]int{"alone": 1, "unseeded": 1, "three": 3} {
			assert.Equal(t, sumTo(ticks), f.always("--savepoint", name))
			change := f.weir("rewind --execute --to", name)
			assert.Contains(t, change.stderr, "sinks get the output since")
			assert.Equal(t, sumTo(ticks), f.always())
			f.run(1)
			assert.Equal(t, sumTo(f.ticks), f.always())
		}
		assert.Contains(t, f.weir("rewind --to three").stderr, "the job ran as 3 shards then, but stays "+runsAs(shards))
		f.weir("verify")
	}
	for _, name := range []string{"test/shard-0", "test/shard-1", "test/shard-2"} {
		assert.Empty(t, f.blobs(name))
	}
}

func TestARetiredShardKeepsOnlySavepoints(t *testing.T) {
	f := newFleet(t, 3)
	f.run(2)
	f.reshard(2)
	f.run(1)
	assert.NotEmpty(t, f.blobs("test/shard-2"))
	f.deleteSavepoints()
	assert.Empty(t, f.savepoints())
	assert.Empty(t, f.blobs("test/shard-2"))
	f.reshard(3)
	f.run(1)
	assert.Equal(t, sumTo(4), f.always())
}

func TestEditsOfShardsCanBeUndone(t *testing.T) {
	f := newFleet(t, 2)
	f.run(3)
	for range 12 {
		change := f.weir("state drop totals --execute")
		f.refuses("nothing is stored", "state dump totals")
		assert.NotContains(t, f.undo(change).stderr, "again")
		f.run(1)
	}
	assert.Equal(t, sumTo(f.ticks), f.always())
	assert.Len(t, f.savepoints(), 20, "ten in the root, and ten in the shards")
}

func TestClockResetOfShardsKeepsTheWindows(t *testing.T) {
	f := newFleet(t, 3)
	f.harness.Skip(time.Hour)
	f.run(3)
	f.now = func() time.Time { return time.Unix(60, 0) }
	f.weir("clock reset --execute")
	panes := f.decode[[]object]("state get sums always")
	require.Len(t, panes, 3)
	assert.Equal(t, time.Unix(60, 0).Format(time.RFC3339), panes[2]["pane_end"])
	f.run(1)
	assert.Equal(t, sumTo(4), f.always())
}

func TestOffsetsResetKeepsTheShards(t *testing.T) {
	c := newCounter(t, 2)
	c.produce(1, "a a")
	c.requireNext(totals{"a": 2})
	c.weir("reshard --shards 2 --execute")
	c.weir(c.reset("--topic T:1 --shift-by -1 --keep-state --execute"))
	require.ErrorContains(t, c.failure(), "laid out for 2 shards")
	c.weir("reshard --shards 0 --execute")
	c.requireNext(totals{"a": 3})
}

func TestOnlySomeChangesFitUnlevelShards(t *testing.T) {
	f := newFleet(t, 3)
	f.run(2)
	f.weir("savepoint create good")
	f.crashInBatch()
	assert.Contains(t, f.weir("status").stdout, "is unfinished")
	for _, line := range []string{"reshard --shards 2", "state drop totals", "state drop a", "savepoint create late", "copy --to " + t.TempDir()} {
		f.refuses("stop it gracefully, or go back with `weir rewind`", line+" --execute")
	}
	f.refuses("cannot give up a batch", "intent drop")
	f.refuses("cannot give up a batch", "intent skip")
	for _, line := range []string{"skip --source a --partition records --offset 100", "ledger reset", "rewind --to good"} {
		change := f.weir(line + " --execute")
		assert.Contains(t, change.stderr, "no savepoint can undo this")
		assert.NotContains(t, change.stdout, "undo")
	}
	f.run(1)
	assert.Equal(t, sumTo(4), f.always())
}

func TestASkipReachesThePartitionsOwner(t *testing.T) {
	f := newFleet(t, 3)
	f.run(1)
	f.weir("skip --source a --partition records --offset 3 --execute")
	f.weir("skip --source b --partition records1 --offset 6 --execute")
	assert.NotContains(t, f.weir("status").stdout, "not started")
	f.run(1)
	f.reshard(2)
	f.weir("skip --source a --partition records --offset 9 --execute")
	assert.Len(t, f.decode[object]("status")["skips"], 2)
	f.run(3)
	assert.Equal(t, sumTo(5)-2-3-4, f.always())
	assert.Empty(t, f.decode[object]("status")["skips"])
}

func TestACopyOfShardsRuns(t *testing.T) {
	f, other := newFleet(t, 3), t.TempDir()
	f.run(2)
	f.weir("savepoint create two")
	f.run(1)
	f.weir("copy --execute --to", other)
	f.moveTo(other)
	f.run(1)
	assert.Equal(t, sumTo(4), f.always())
	assert.Equal(t, sumTo(2), f.always("--savepoint", "two"))
	f.weir("verify")
}

func TestALostShardNeedsABackup(t *testing.T) {
	f, backup := newFleet(t, 3), t.TempDir()
	f.run(2)
	f.weir("copy --execute --to", backup)
	f.run(2)
	f.lose(1)
	const lost = "the checkpoint of shard 1 is lost"
	for _, line := range []string{"status", "offsets", "verify", "jobs", "reshard --shards 3", "ledger reset", "savepoint create x"} {
		r := f.try(t.Context(), line)
		assert.Equal(t, 1, r.status, line)
		assert.Contains(t, r.stderr, lost, line)
	}
	f.refuses("add --replace", "copy --execute --checkpoint", backup, "--to", f.env["WEIR_CHECKPOINT"])
	f.weir("copy --execute --replace --checkpoint", backup, "--to", f.env["WEIR_CHECKPOINT"])
	require.ErrorIs(t, f.harness.Tick(), checkpoint.ErrLedger, "the sink is ahead of the backup")
	f.weir("ledger reset --execute")
	f.run(1)
	assert.Equal(t, sumTo(5), f.always())
}

func TestARewindGetsPastALostShard(t *testing.T) {
	f := newFleet(t, 2)
	f.run(1)
	f.weir("savepoint create two")
	f.reshard(3)
	f.run(2)
	f.weir("savepoint create three")
	f.run(1)
	f.lose(2)
	f.refuses("neither a savepoint", "rewind --to three")
	f.weir("rewind --to two --execute")
	f.run(1)
	assert.Equal(t, sumTo(5), f.always())
}

func TestVerifyFindsDamageInAShard(t *testing.T) {
	f := newFleet(t, 2)
	f.run(2)
	require.NoError(t, os.RemoveAll(filepath.Join(f.folder(1), "blobs")))
	assert.Contains(t, f.try(t.Context(), "verify").stdout, "blob test/shard-1/")
	f.refuses("is missing", "reshard --shards 3 --execute")
	assert.Len(t, f.decode[object]("status")["shards"], 2)
}

func TestRunningShardsTakeASavepoint(t *testing.T) {
	s := newSite(t)
	synctest.Test(t, func(t *testing.T) { // so that no lease lapses on a slow machine
		s.T = t
		f := s.fleet(2, stream.Config{Lease: 10 * time.Second, Savepoints: -1})
		f.feed()
		require.NoError(t, f.harness.Tick())
		f.refuses("the job is running", "reshard --shards 3 --execute")
		done := make(chan result, 1)
		go func() { done <- f.try(t.Context(), "savepoint create live") }()
		for len(done) == 0 {
			time.Sleep(time.Second)
			require.NoError(t, f.harness.Tick())
		}
		require.Zero(t, (<-done).status)
		assert.Equal(t, sumTo(1), f.always("--savepoint", "live"))
	})
}

func TestASavepointThatSomeShardsLackIsNotTheJobs(t *testing.T) {
	f := newFleet(t, 2)
	f.run(1)
	require.NoError(t, f.take(0, 0).Grant(t.Context(), "half", time.Now()))
	assert.Empty(t, f.savepoints())
	f.refuses("some shards already have", "savepoint create half")
	f.weir("savepoint delete half --execute")
	f.weir("savepoint create half")
}

func TestShardsInDifferentLayoutsAreRefused(t *testing.T) {
	f := newFleet(t, 2)
	f.run(3)
	c, claims := f.take(1, 0), f.claims()
	old := claims.Layouts["totals"]
	claims.Layouts["totals"] = checkpoint.Layout{Kind: old.Kind, Key: old.Key, Value: old.Key}
	claims.Migrations = []checkpoint.Migration{{Name: "totals", Key: old.Key, Value: old.Value, Rewrite: func(row *sst.Row, add func(*sst.Row)) error {
		add(&sst.Row{Key: row.Key, Value: row.Key})
		return nil
	}}}
	require.NoError(t, c.Adopt(t.Context(), claims))
	f.refuses(`"totals" in different layouts`, "reshard --shards 3")
}

func TestAnEditDeposesShardsAndLosesToOneThatStarts(t *testing.T) {
	f := newFleet(t, 2)
	f.run(1)
	frozen := f.take(1, time.Millisecond)
	f.reshard(3)
	require.ErrorIs(t, frozen.Confirm(t.Context()), checkpoint.ErrDeposed)
	f.run(1)

	apply := func(meanwhile func(context.Context)) error {
		j, err := admin.OpenJob(t.Context(), f.store, "test", f.config.Logger)
		require.NoError(t, err)
		e := j.Edit()
		require.NoError(t, e.Reshard(0))
		meanwhile(t.Context())
		_, err = e.Apply(t.Context(), time.Now())
		return err
	}
	require.ErrorContains(t, apply(func(context.Context) { f.take(2, 0) }), "changed meanwhile")
	require.ErrorContains(t, apply(func(ctx context.Context) {
		_, err := checkpoint.OpenRoot(ctx, f.store, "test", "", 3, f.config.Logger)
		require.NoError(t, err)
	}), "changed meanwhile")
	f.run(1)
	assert.Equal(t, sumTo(3), f.always())
}

func TestReshardRefusals(t *testing.T) {
	f := newFleet(t, 0)
	f.refuses("there is no job", "reshard --shards 2")
	f.crashInBatch()
	f.refuses("weir intent drop", "reshard --shards 2")
	f.run(1)
	f.refuses(`"shards" not set`, "reshard")
	f.refuses("give up to 1024", "reshard --shards 1025")
	f.refuses("give up to 1024", "reshard --shards -1")
	f.reshard(2)
	f.run(1)
	for _, line := range []string{"reshard --shards 0", "state drop totals", "savepoint create x", "savepoint delete x", "copy --to " + t.TempDir()} {
		f.refuses(`name the job, which is "test"`, line+" --job test/shard-1")
	}

	f.env["WEIR_JOB"] = "queued"
	f.keep(totals{"a": 1})
	f.refuses(`source "in" saves its records`, "reshard --shards 2")
}
