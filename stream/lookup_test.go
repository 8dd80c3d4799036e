package stream_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

type fetch = func(context.Context, []int) (map[int]int, error)

// lookUp returns what a service has for each key, or -1.
func lookUp(t *testing.T, service fetch, limits stream.LookupLimits, keys ...int) ([]int, error) {
	job, out := stream.NewJob("j", stream.Config{Logger: quiet}), new(streamtest.Output[int])
	job.Read("in", stream.Queue(keys)).
		MapToPair(func(key int) (int, int) { return key, -1 }).
		Lookup(service, limits, func(missing, found int, ok bool) int {
			if ok {
				return found
			}
			return missing
		}).Values().Write("out", out)
	err := job.Run(t.Context())
	return slices.Concat(out.Records()...), err
}

func TestLookup(t *testing.T) {
	bubble(t, "asks for each key once, within its limits", func(t *testing.T) {
		var mu sync.Mutex
		var asked []int
		inFlight, peak := 0, 0
		got, err := lookUp(t, func(_ context.Context, keys []int) (map[int]int, error) {
			assert.LessOrEqual(t, len(keys), 2)
			mu.Lock()
			asked, inFlight, peak = append(asked, keys...), inFlight+1, max(peak, inFlight+1)
			mu.Unlock()
			time.Sleep(time.Second)
			mu.Lock()
			defer mu.Unlock()
			inFlight--
			return map[int]int{keys[0]: 10 * keys[0]}, nil
		}, stream.LookupLimits{Keys: 2, InFlight: 3}, 1, 2, 1, 3, 4, 5, 6, 7, 8, 9, 3)
		require.NoError(t, err)
		assert.Equal(t, []int{10, -1, 10, 30, -1, 50, -1, 70, -1, 90, 30}, got)
		assert.ElementsMatch(t, []int{1, 2, 3, 4, 5, 6, 7, 8, 9}, asked)
		assert.Equal(t, 3, peak)
	})
	hangs := func(times int) fetch {
		return func(ctx context.Context, _ []int) (map[int]int, error) {
			times--
			if times >= 0 {
				<-ctx.Done()
				return map[int]int{1: 666}, ctx.Err()
			}
			return map[int]int{1: 10}, nil
		}
	}
	bubble(t, "retries a call that times out", func(t *testing.T) {
		got, err := lookUp(t, hangs(20), stream.LookupLimits{}, 1)
		require.NoError(t, err)
		assert.Equal(t, []int{10}, got)
	})
	bubble(t, "stops the job when its attempts run out", func(t *testing.T) {
		got, err := lookUp(t, hangs(3), stream.LookupLimits{Attempts: 3}, 1)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Regexp(t, `Lookup at stream/lookup_test.go:\d+: gave up after 3 attempts`, err)
		assert.Empty(t, got)
	})
	bubble(t, "stops the job on a panic", func(t *testing.T) {
		_, err := lookUp(t, func(context.Context, []int) (map[int]int, error) { panic("boom") }, stream.LookupLimits{}, 1)
		assert.ErrorContains(t, err, "panic: boom")
	})
}

func TestABatchWaitsForItsTable(t *testing.T) {
	bubble(t, "through failures", func(t *testing.T) {
		job, out, failures := stream.NewJob("j", stream.Config{Logger: quiet}), new(streamtest.Output[count]), 2
		table := job.Table(time.Hour, func(context.Context) (map[string]int, error) {
			failures--
			if failures >= 0 {
				return nil, assert.AnError
			}
			return map[string]int{"a": 7}, nil
		})
		words(job.Read("in", emitting("a"))).JoinTable(table, func(_, row int, _ bool) int { return row }).Write("out", out)
		require.NoError(t, job.Run(t.Context()))
		assert.Equal(t, [][]count{{{"a", 7}}}, out.Records())
	})
}
