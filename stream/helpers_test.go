package stream_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

type (
	lines  = stream.Stream[string]
	counts = stream.Keyed[string, int]
	count  = stream.Pair[string, int]
)

var quiet = slog.New(slog.DiscardHandler)

func durable() state.Store { return state.Fake() }

func seconds(length, slide int) window.Spec {
	return window.Sliding(time.Duration(length)*time.Second, time.Duration(slide)*time.Second)
}

func words(s lines) counts {
	return s.FlatMap(strings.Fields).MapToPair(func(w string) (string, int) { return w, 1 })
}

func addUp(values []int, total int, _ bool) (int, bool) {
	for _, v := range values {
		total += v
	}
	return total, true
}

func totals(s lines) stream.Stream[count] { return words(s).UpdateStateByKey("totals", addUp).Stream }

// A rig is a harness around a pipeline with one input and one output.
type rig[T, U any] struct {
	*streamtest.Harness
	t   *testing.T
	in  *streamtest.Input[T]
	out *streamtest.Output[U]
}

func newRig[T, U any](t *testing.T, config stream.Config, pipeline func(stream.Stream[T]) stream.Stream[U]) rig[T, U] {
	h := streamtest.New(config)
	r := rig[T, U]{h, t, h.Input[T](), new(streamtest.Output[U])}
	h.Deploy(func(job *stream.Job) { pipeline(job.Read("in", r.in)).Write("out", r.out) })
	t.Cleanup(h.Crash)
	return r
}

// tick runs one batch, and returns the last that the pipeline has emitted.
func (r rig[T, U]) tick(records ...T) []U {
	r.t.Helper()
	r.in.Add(records...)
	require.NoError(r.t, r.Tick())
	return r.last()
}

func (r rig[T, U]) last() []U {
	if batches := r.out.Records(); len(batches) > 0 {
		return batches[len(batches)-1]
	}
	return nil
}

// times returns the time of each batch, in seconds.
func (r rig[T, U]) times() (times []int) {
	for _, batch := range r.out.Batches() {
		times = append(times, int(batch.Time.Unix()))
	}
	return times
}

// sourceFunc is a source that cannot replay.
type sourceFunc[T any] func(context.Context, *stream.Feed[T]) error

func (f sourceFunc[T]) Read(ctx context.Context, feed *stream.Feed[T]) error { return f(ctx, feed) }

func emitting[T any](records ...T) sourceFunc[T] {
	return func(_ context.Context, feed *stream.Feed[T]) error { return feed.Emit(records...) }
}

// thenIdle goes on running after f, as a live source would.
func (f sourceFunc[T]) thenIdle() sourceFunc[T] {
	return func(ctx context.Context, feed *stream.Feed[T]) error {
		if err := f(ctx, feed); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

// A partitioned input has a part for each shard.
type partitioned[T any] []*streamtest.Input[T]

func newPartitioned[T any](h *streamtest.Harness, shards int) (parts partitioned[T]) {
	for range max(shards, 1) {
		parts = append(parts, h.Input[T]())
	}
	return parts
}

func (p partitioned[T]) read(job *stream.Job, name string) stream.Stream[T] {
	all := job.Read(name, p[0])
	for i, part := range p[1:] {
		all = all.Union(job.Read(fmt.Sprint(name, i+1), part))
	}
	return all
}

// shardsFor makes every fourth seed a cluster, of one to four shards.
func shardsFor(seed uint64) int { return int(seed % 4 / 3 * (1 + seed/4%4)) }
