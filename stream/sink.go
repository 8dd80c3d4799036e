package stream

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// A Batch is what a stream holds at one step of its job.
type Batch[T any] struct {
	// ID rises from 1 over the life of the checkpoint. A batch that is repeated
	// after a crash has the same ID and the same records.
	ID int64
	// Time is the batch's tick, or the end of its window. Under a backlog, and
	// at a stop, several batches can share a tick.
	Time time.Time
	// Start is the start of the batch's window, or else the tick before.
	Start time.Time
	// Records may be empty. The slice is the sink's to keep, but a sink that
	// fails gets the same slice again.
	Records []T
}

// A Sink takes the batches of a stream, one at a time and in order.
type Sink[T any] interface {
	// Write outputs a batch. An error makes the job try the same batch again,
	// with backoff, unless it is [Permanent]. The batch is committed once all
	// sinks have taken it, so after a crash the last batch may come again.
	Write(ctx context.Context, batch Batch[T]) error
}

// Write sends each batch to a sink.
func (s Stream[T]) Write(name string, sink Sink[T]) {
	write(s.node, s.node.job.namedSite("Write", name), sink.Write)
}

// ForEachBatch calls f with each batch, on the terms of [Sink]. It is Spark's
// foreachRDD.
func (s Stream[T]) ForEachBatch(f func(context.Context, Batch[T]) error) {
	write(s.node, newSite("ForEachBatch"), f)
}

func write[T any](in *node[T], site *engine.Site, f func(context.Context, Batch[T]) error) {
	records := collect(in, site)
	in.job.graph.Sinks = append(in.job.graph.Sinks, &engine.Sink{Site: site, Take: func(step *engine.Step) func(context.Context) error {
		if !in.cadence.fires(step) {
			return nil
		}
		batch := Batch[T]{ID: step.Stamp.ID, Records: records.take(step)}
		batch.Start, batch.Time = in.cadence.bounds(step)
		return func(ctx context.Context) error { return f(ctx, batch) }
	}})
}
