package examples_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
)

// A job is a command line that is run again and again on one checkpoint.
type job struct {
	t       *testing.T
	program string
	args    []string
}

func newJob(t *testing.T, program, source, checkpoint string, args ...string) job {
	shared := []string{"-json", "-source", source, "-checkpoint", checkpoint, "-job", testserver.Name(), "-interval", "20ms", "-lease", "200ms"}
	return job{t, program, append(shared, args...)}
}

// start begins a run. Its arguments override the job's.
func (j job) start(args ...string) *process {
	j.t.Helper()
	return start(j.t, j.program, slices.Concat(j.args, args)...)
}

// onEachStore runs test on a file with a folder checkpoint, and on Kafka with Redis.
func onEachStore(t *testing.T, test func(t *testing.T, input replayable, checkpoint string)) {
	t.Parallel()
	t.Run("file and folder", func(t *testing.T) { t.Parallel(); test(t, growingFile, t.TempDir()) })
	t.Run("Kafka and Redis", func(t *testing.T) { t.Parallel(); test(t, topic, testserver.Redis(t)) })
}

// A history holds the batches of all of a job's runs, by ID.
type history map[int64]batch

// add checks that a batch which comes again has not changed.
func (h history) add(t *testing.T, batches ...batch) {
	t.Helper()
	for _, b := range batches {
		if earlier, repeated := h[b.ID]; repeated {
			require.Equal(t, earlier.Time, b.Time, "batch %d", b.ID)
			require.Equal(t, earlier.counts(), b.counts(), "batch %d", b.ID)
		}
		h[b.ID] = b
	}
}

func (h history) sum() counts { return sum(slices.Collect(maps.Values(h))...) }

func TestTotalsResume(t *testing.T) {
	onEachStore(t, func(t *testing.T, input replayable, checkpoint string) {
		source, add := input(t)
		j := newJob(t, "wordcount", source, checkpoint, "-mode", "total", "-once")
		var text string
		var previous batch
		for _, more := range []string{prose(1, 300), "\n", prose(2, 300)} {
			add(more)
			text += more
			batches := j.start().batches()
			assert.Equal(t, count(text), last(t, batches).counts())
			assert.Equal(t, previous.ID+1, batches[0].ID)
			previous = last(t, batches)
		}

		other := j.start("-job", testserver.Name()).batches()
		assert.Equal(t, count(text), last(t, other).counts())
		assert.EqualValues(t, 1, other[0].ID, "another job starts afresh")
	})
}

func TestARunWithNothingNewStillMakesABatch(t *testing.T) {
	onEachStore(t, func(t *testing.T, input replayable, checkpoint string) {
		source, add := input(t)
		add("a b a\n")
		j := newJob(t, "wordcount", source, checkpoint, "-once")
		assert.Equal(t, counts{"a": 2, "b": 1}, sum(j.start().batches()...))
		again := j.start().batches()
		assert.NotEmpty(t, again)
		assert.Empty(t, sum(again...))
	})
}

func TestTotalsAreExactAfterKills(t *testing.T) { onEachStore(t, totalsAreExactAfterKills) }

func totalsAreExactAfterKills(t *testing.T, input replayable, checkpoint string) {
	source, add := input(t)
	j, seen := newJob(t, "wordcount", source, checkpoint, "-mode", "total"), history{}
	text := prose(0, 10_000) // so that no pipe holds a batch
	add(text)
	seen.add(t, j.start("-once").batches()...)

	for round := range 9 {
		more := prose(round+1, 500)
		add(more)
		text += more
		p := j.start()
		switch round % 3 { // where the kill lands
		case 0: // in the middle of a batch's output
			_, err := p.stdout.Peek(1)
			require.NoError(t, err)
		case 1: // during the recovery from that
			p.awaitLog("repeating an unfinished batch")
		case 2: // around a commit
			seen.add(t, p.next())
		}
		seen.add(t, p.kill()...)
	}

	batches := j.start("-once").batches()
	seen.add(t, batches...)
	assert.Equal(t, count(text), last(t, batches).counts())
	assert.Len(t, seen, int(last(t, batches).ID), "a batch is missing")
}

// Each word belongs to two windows, whenever it is read.
func TestWindowsAreExactAfterKills(t *testing.T) {
	t.Parallel()
	source, add := topic(t)
	j, seen := newJob(t, "topn", source, testserver.Redis(t), "-window", "80ms", "-slide", "40ms", "-top", "1000"), history{}
	var text string
	for round := range 6 {
		more := prose(round, 50)
		add(more)
		text += more
		p := j.start()
		for range 1 + round%3 {
			seen.add(t, p.next())
		}
		seen.add(t, p.kill()...)
	}

	p, want := j.start(), count(strings.Repeat(text, 2))
	for b := p.next(); seen.sum().total() < want.total() || len(b.Records) > 0; b = p.next() {
		seen.add(t, b)
	}
	assert.Equal(t, want, seen.sum())
	ends := map[time.Time]bool{}
	for _, b := range seen {
		assert.False(t, ends[b.Time.UTC()], "two batches hold the window that ends at %v", b.Time)
		ends[b.Time.UTC()] = true
	}
}
