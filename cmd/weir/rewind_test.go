package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/stream"
)

func TestRewindTakesStateAndOffsetsBack(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.weir("savepoint create good --execute")
	c.produce(0, "a b")
	c.requireNext(totals{"a": 2, "b": 1})
	assert.Equal(t, c.topic+",0,1\n", c.weir("offsets --csv --savepoint good").stdout)
	assert.Equal(t, 1.0, c.decode[[]object]("state get totals a --savepoint good")[0]["value"])

	dry := c.weir("rewind --to good")
	assert.Contains(t, dry.stderr, "the job will check at its start")
	assert.Regexp(t, `sinks get the output since batch \d+ again`, dry.stderr)
	c.requireNext(totals{})

	c.weir("rewind --to good --execute" + c.servers())
	c.requireNext(totals{"a": 2, "b": 1})

	c.expire(2)
	c.refuses("out of range: the log starts at 2", "rewind --to good --execute"+c.servers())
	c.requireNext(totals{})
}

func TestRewindToATime(t *testing.T) {
	c := newCounter(t, 1)
	clock := time.Date(2026, 3, 8, 17, 0, 0, 1500, time.FixedZone("", 8*3600))
	c.now = func() time.Time { return clock }
	for _, name := range []string{"first", "second"} {
		c.produce(0, name)
		c.requireNext(totals{name: 1})
		c.weir("savepoint create " + name)
		clock = clock.Add(30 * time.Minute)
	}
	for to, name := range map[string]string{
		"2026-03-08 17:29:59": "first", "2026-03-08 17:30": "second", "2026-03-08T09:10:00Z": "first",
		"2026-03-08 10:30:00 +01:00": "second", "20m": "second", "31m": "first",
	} {
		assert.Contains(t, c.weir("rewind --to", to).stderr, "going back to "+name, to)
	}
	assert.Contains(t, c.refuses("no savepoint was taken at or before 2026-03-08 16:00:00 +08:00", "rewind --to 2h").stderr, "second")
	c.refuses("neither a savepoint nor a time", "rewind --to yesterday")
	c.weir("rewind --to 45m --execute")
	c.requireNext(totals{"second": 1})
}

func TestRewindNeedsLeaveToLoseRecords(t *testing.T) {
	s := newSite(t)
	run := func(values ...string) {
		job := s.newJob()
		stream.CountByValue(job.Read("in", stream.Queue(values))).RunningReduceByKey("totals", stream.Sum).ForEachBatch(discard)
		require.NoError(t, job.Run(t.Context()))
	}
	run("a")
	s.weir("savepoint create good")
	run("a")
	assert.Contains(t, s.weir("rewind --to good").stderr, "executing needs --accept-loss")
	s.refuses(`"in" cannot read its records again`, "rewind --to good --execute")
	s.weir("rewind --to good --accept-loss --execute")
	run("a")
	assert.Contains(t, s.weir("state get totals a").rows(), "a 2")
}

func TestSavepointsAreListedAndDeleted(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.weir("savepoint create one")
	c.refuses("already a savepoint", "savepoint create one")
	c.refuses("cannot name a savepoint", "savepoint create 20m")
	c.refuses(`there is no savepoint "two"`, "savepoint delete two --execute")
	c.refuses(`there is no savepoint "two"`, "status --savepoint two")

	c.weir("savepoint delete one")
	listed := c.decode[[]object]("savepoint list")
	require.Len(t, listed, 1)
	assert.Subset(t, listed[0], object{"name": "one", "reason": "manual"})
	assert.Positive(t, listed[0]["bytes"])

	c.weir("savepoint delete one --execute")
	assert.Empty(t, c.decode[[]object]("savepoint list"))
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})
}

func TestARunningJobIsReadButNotChanged(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	counted, ended := make(chan struct{}), make(chan error)
	c.config.Once, c.config.Lease = false, time.Minute
	c.listen = func(r stream.Report) {
		if r.Records > 0 {
			close(counted)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		_, err := c.attempt(ctx)
		ended <- err
	}()
	<-counted

	c.weir("savepoint create live")
	assert.Equal(t, running, c.decode[object]("status")["state"])
	assert.Contains(t, c.weir("state dump totals").rows(), "a 1")
	c.weir("verify")
	assert.Contains(t, c.weir("state drop totals").stderr, "stop it before you execute")
	for _, change := range []string{"state drop totals", "rewind --to live", "savepoint delete live", c.reset("--topic T --to-latest --keep-state"), "copy --to " + t.TempDir()} {
		c.refuses("the job is running", change+" --execute")
	}
	c.now = func() time.Time { return time.Now().Add(time.Hour) }
	assert.Equal(t, silent, c.decode[[]object]("jobs")[0]["state"])

	stop()
	require.NoError(t, <-ended)
	assert.Equal(t, stopped, c.decode[object]("status")["state"])
}

func TestABatchUnderWayIsNotTakenForAStuckOne(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.config.Lease = time.Hour
	var once sync.Once
	c.extend = func(values stream.Stream[string]) {
		values.ForEachBatch(func(context.Context, stream.Batch[string]) error {
			once.Do(func() {
				reset := c.reset("--topic T --to-earliest --keep-state")
				assert.Contains(t, c.try(t.Context(), reset).rows(), "in "+c.topic+"/0 1 0")
				c.refuses("the job is running", reset+" --execute")
			})
			return nil
		})
	}
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})
}

func (s *site) blobs() []string {
	paths, err := filepath.Glob(filepath.Join(s.env["WEIR_CHECKPOINT"], "*", "blobs", "*"))
	require.NoError(s, err)
	return paths
}

func TestVerifySaysWhatIsWhole(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.weir("savepoint create good")
	earlier := c.blobs()
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})
	c.weir("savepoint create bad")
	c.weir("verify")
	for _, path := range c.blobs() {
		if !slices.Contains(earlier, path) {
			require.NoError(t, os.Remove(path))
		}
	}
	require.ErrorIs(t, c.failure(), stream.ErrCorrupt)

	found := c.try(t.Context(), "verify")
	assert.Equal(t, 1, found.status)
	assert.Regexp(t, `latest commit.* damaged +"totals": blob \S+ is missing\ngood .* whole +-\nbad .* damaged`, found.stdout)
	assert.Contains(t, found.stderr, `a savepoint that is whole: "good"`)
	c.weir("verify --savepoint good")
	c.refuses("is missing", "rewind --to bad")

	c.weir("rewind --to good --execute")
	c.requireNext(totals{"a": 2})
	assert.Contains(t, c.try(t.Context(), "verify").stderr, `but only in savepoints; remove "bad"`)
}

func TestCopyMovesAJobToAnotherStore(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.weir("savepoint create good")
	redis := testserver.Redis(t)

	assert.Contains(t, c.weir("copy --to "+redis).stdout, "1 savepoint")
	c.refuses("there is no job", "status --checkpoint "+redis)
	c.weir("copy --execute --to " + redis)
	c.refuses("already has a job", "copy --to "+redis)

	c.env["WEIR_CHECKPOINT"] = redis
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})
	c.weir("rewind --to good --execute")
	c.requireNext(totals{"a": 2})
}
