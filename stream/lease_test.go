package stream_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A copyOfJob is one of several processes that run the same job.
type copyOfJob struct {
	started time.Time // when it began to read
	ended   chan error
}

func startCopy(ctx context.Context, store state.Store, write func(context.Context, stream.Batch[int]) error) *copyOfJob {
	c := &copyOfJob{ended: make(chan error, 1)}
	job := stream.NewJob("j", stream.Config{Interval: time.Hour, Checkpoint: store, Logger: quiet, StopTimeout: time.Hour})
	job.Read("in", sourceFunc[int](func(_ context.Context, feed *stream.Feed[int]) error {
		c.started = time.Now()
		return feed.Emit(1)
	}).thenIdle()).ForEachBatch(write)
	go func() { c.ended <- job.Run(ctx) }()
	time.Sleep(time.Second)
	return c
}

func accept(context.Context, stream.Batch[int]) error { return nil }

func TestAStandby(t *testing.T) {
	bubble(t, "takes over at once after a graceful stop, however slow the sink", func(t *testing.T) {
		store, begin := durable(), time.Now()
		owner := startCopy(after(t, time.Minute), store, func(context.Context, stream.Batch[int]) error {
			time.Sleep(time.Minute)
			return nil
		})
		standby := startCopy(after(t, 3*time.Minute), store, accept)
		require.NoError(t, <-owner.ended)
		require.NoError(t, <-standby.ended)
		assert.WithinRange(t, standby.started, begin.Add(2*time.Minute), begin.Add(2*time.Minute+100*time.Millisecond))
	})
	bubble(t, "takes over from a silent owner when the lease lapses", func(t *testing.T) {
		store := durable()
		cutOff := &faultyStore{Store: store}
		owner, standby := startCopy(t.Context(), cutOff, accept), startCopy(after(t, 2*time.Minute), store, accept)
		time.Sleep(time.Minute)
		cutOff.fail(func(string) error { return assert.AnError })
		silent := time.Now()
		time.Sleep(30 * time.Second)
		cutOff.fail(nil)
		require.ErrorIs(t, <-owner.ended, stream.ErrDeposed)
		require.NoError(t, <-standby.ended)
		assert.WithinRange(t, standby.started, silent.Add(7500*time.Millisecond), silent.Add(10500*time.Millisecond))
	})
	bubble(t, "leaves the owner be through an outage of the store, and stops without a batch", func(t *testing.T) {
		store := &faultyStore{Store: durable()}
		owner, standby := startCopy(after(t, 5*time.Minute), store, accept), startCopy(after(t, 4*time.Minute), store, accept)
		store.fail(func(string) error { return assert.AnError })
		time.Sleep(time.Minute)
		store.fail(nil)
		require.NoError(t, <-standby.ended)
		require.NoError(t, <-owner.ended)
		assert.Zero(t, standby.started)
	})
}

func TestAStoreThatCannotBeWrittenIsAnErrorAtTheStart(t *testing.T) {
	store := &faultyStore{Store: durable()}
	store.fail(func(method string) error { return map[string]error{"Swap": assert.AnError}[method] })
	assert.ErrorIs(t, newRig(t, stream.Config{Checkpoint: store}, totals).Tick(), assert.AnError)
}
