package main

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/stream"
)

// stuck returns a job that has counted a, and left a batch with b unfinished.
func stuck(t *testing.T) *counter {
	c := newCounter(t, 1)
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	c.produce(0, "b")
	c.extend = func(values stream.Stream[string]) {
		values.ForEachBatch(func(_ context.Context, b stream.Batch[string]) error {
			if slices.Contains(b.Records, "b") {
				return stream.Permanent(errors.New("no room for b"))
			}
			return nil
		})
	}
	require.ErrorContains(t, c.failure(), "no room for b")
	return c
}

func TestIntentDropReadsTheBatchAgain(t *testing.T) {
	c := stuck(t)
	assert.Contains(t, c.weir("status").rows(), "in "+c.topic+"/0 1 2")
	c.refuses("weir intent drop", c.reset("--topic T --to-earliest --keep-state"))
	assert.Contains(t, c.weir("intent drop").stderr, "gets its records twice")

	c.undo(c.weir("intent drop --execute"))
	assert.NotNil(t, c.decode[object]("status")["unfinished"])
	c.weir("intent drop --execute")
	c.refuses("no batch is unfinished", "intent drop")
	c.extend = nil
	c.requireNext(totals{"b": 1})
}

func TestIntentSkipPassesOverTheBatch(t *testing.T) {
	c := stuck(t)
	c.produce(0, "a")
	assert.Contains(t, c.weir("intent skip --execute").rows(), "in "+c.topic+"/0 1 2")
	c.refuses("no batch is unfinished", "intent skip")
	c.requireNext(totals{"a": 2})
}

func TestSkipTakesTheCommandInTheJobsError(t *testing.T) {
	c := newCounter(t, 1)
	c.extend = func(values stream.Stream[string]) {
		values.Map(func(value string) string {
			if value == "poison" {
				panic("cannot parse")
			}
			return value
		}).ForEachBatch(discard)
	}
	c.produce(0, "a poison b")
	command := regexp.MustCompile("`weir (skip --source .*)`").FindStringSubmatch(c.failure().Error())
	require.NotNil(t, command)
	c.weir(command[1] + " --execute")
	assert.Contains(t, c.weir("status").rows(), "in "+c.topic+"/0 1 1")
	c.requireNext(totals{"a": 1, "b": 1})

	skip := "skip --source in --partition " + c.topic + "/0 --offset "
	c.produce(0, "c poison poison d")
	c.weir(skip + "4-5 --execute")
	c.requireNext(totals{"c": 1, "d": 1})

	c.refuses("already past", skip+"4")
	c.refuses("the first and the last", skip+"9-8")
	c.refuses("does not name a partition", "skip --source in --partition 0 --offset 9")
	c.refuses(`no source "out"; it has "in"`, "skip --source out --partition 0 --offset 9")
}

func TestLedgerResetOverridesAnEmptiedSink(t *testing.T) {
	c, server := newCounter(t, 1), miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	c.requireNext(totals{})
	c.refuses("knows of no transactional sink", "ledger reset")
	c.refuses("not a transactional sink", "ledger reset totals")
	c.extend = func(values stream.Stream[string]) {
		values.Write("out", redissink.Counters(client, "{t}", func(value string) (string, string, int) { return "counts", value, 1 }))
	}
	for i, command := range []string{"ledger reset", "ledger reset out"} {
		c.produce(0, "a")
		c.requireNext(totals{"a": i + 1})
		server.FlushAll()
		require.ErrorIs(t, c.failure(), stream.ErrLedger)
		assert.Contains(t, c.weir(command+" --execute").rows(), "out ledger in use reset")
	}
	c.produce(0, "a")
	c.requireNext(totals{"a": 3})
	assert.Equal(t, "1", server.HGet("{t}counts", "a"))
}

// A fastClock is a day ahead.
type fastClock struct{}

func (fastClock) Now() time.Time                    { return time.Now().Add(24 * time.Hour) }
func (c fastClock) At(t time.Time) <-chan time.Time { return time.After(t.Sub(c.Now())) }

func TestClockResetBringsBatchTimeBack(t *testing.T) {
	c := newCounter(t, 1)
	c.config.Clock = fastClock{}
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})
	assert.Regexp(t, `2[34]h\d+m\d+s ahead`, c.weir("status").stdout)

	assert.Contains(t, c.weir("clock reset --execute").stdout, "batch time")
	c.refuses("not ahead", "clock reset")
	var last time.Time
	c.config.Clock, c.listen = nil, func(r stream.Report) { last = r.Time }
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})
	assert.WithinDuration(t, time.Now(), last, time.Hour)
}

func TestClockResetMovesTTLsAndTimers(t *testing.T) {
	s := newSite(t)
	h := s.harness()
	input := h.Input[string]()
	h.Deploy(func(job *stream.Job) {
		counts := stream.CountByValue(job.Read("in", input))
		counts.RunningReduceByKey("plain", stream.Sum).ForEachBatch(discard)
		counts.RunningReduceByKey("ttl", stream.Sum).WithTTL(3 * time.Second).ForEachBatch(discard)
		counts.MapWithState("timer", func(_ string, n int, state *stream.State[int]) int {
			state.SetTimer(state.Time().Add(time.Minute))
			return n
		}).OnTimer(func(string, *stream.State[int]) int { return 0 }).ForEachBatch(discard)
	})
	h.Skip(time.Hour)
	for _, batch := range [][]string{{"old"}, {}, {}, {"new"}, {}} {
		input.Add(batch...)
		require.NoError(t, h.Tick())
	}
	h.Crash()
	plain := regexp.MustCompile(`plain .*`).FindString(s.weir("status").stdout)
	s.now = func() time.Time { return time.Unix(105, 0) }
	s.weir("clock reset --execute")
	assert.Equal(t, []string{"KEY TTL-START VALUE", "new " + at(104) + " 1", ""}, s.weir("state dump ttl").rows())
	assert.Equal(t, []string{"KEY TIMER", "new " + at(164), "old " + at(161), ""}, s.weir("state dump timer").rows())
	assert.Contains(t, s.weir("status").stdout, plain, "state with no times is not rewritten")
}

func TestStateDrop(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a a")
	c.requireNext(totals{"a": 2})
	c.refuses(`nothing is stored under "total"`, "state drop total")

	c.weir("state drop totals --execute")
	c.produce(0, "a")
	c.requireNext(totals{"a": 1})

	assert.Contains(t, c.weir("state drop in --execute").stderr, "starts afresh")
	c.requireNext(totals{"a": 4})
}
