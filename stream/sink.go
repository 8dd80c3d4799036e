package stream

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
)

// A Batch is what a stream holds at one step of its job.
type Batch[T any] struct {
	// ID rises from 1 within a series. A batch that is repeated after a crash
	// has the same ID and the same records.
	ID int64
	// Series is a random name that lasts as long as the job's checkpoint, or
	// for one run if it has none. With ID it identifies the batch.
	Series string
	// Part is the shard that a [SplitSink] gets this part of the batch from, or zero.
	Part int
	// Time is the batch's tick, or the end of its window.
	Time time.Time
	// Early is set if the batch was made before that time, because it was full
	// or the run was ending, or as a window's early update. Several batches can
	// then share a time.
	Early bool
	// CatchUp is set while the job makes up for downtime: on a batch for a missed
	// tick at which a window was due, and until the backlog has been read.
	CatchUp bool
	// Start is the start of the batch's window, or else the tick before.
	Start time.Time
	// Ranges is what the job read for this batch, by the name of each source
	// that can replay: Spark's HasOffsetRanges. A window also holds earlier input.
	Ranges map[string][]Range
	// Ledger is for a [TransactionalSink]. Any other sink gets one with no Key,
	// which no ledger matches.
	Ledger LedgerSwap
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

// Write sends each batch to a sink. A [TransactionalSink] gets each exactly once,
// and is known to its ledger by name.
func (s Stream[T]) Write(name string, sink Sink[T]) {
	writeTo(s.node, s.node.job.namedSite("Write", name), sink, splits(sink))
}

// WriteWhole is [Stream.Write], except that in a sharded job even a [SplitSink]
// gets whole batches, from one shard.
func (s Stream[T]) WriteWhole(name string, sink Sink[T]) {
	writeTo(s.node, s.node.job.namedSite("Write", name), sink, false)
}

func writeTo[T any](in *node[T], site *engine.Site, sink Sink[T], split bool) {
	job := in.job
	if adding, ok := sink.(AddingSink[T]); ok && adding.Adds() {
		in.cadence.checkFinal(job, site)
	}
	if !split {
		in = toLeader(in, site)
	}
	added := write(in, site, sink.Write)
	if transactional, ok := sink.(TransactionalSink[T]); ok && in.isHere() {
		job.needCheckpoint(site, "the sink takes each batch exactly once", "write everything again in each run")
		added.Ledger = &engine.Ledgered{
			Read: transactional.Ledger,
			Swap: func(ctx context.Context, swap engine.LedgerSwap) error {
				return transactional.SwapLedger(ctx, LedgerSwap(swap))
			},
		}
	}
}

// ForEachBatch calls f with each batch, on the terms of [Sink]. It is Spark's
// foreachRDD.
func (s Stream[T]) ForEachBatch(f func(context.Context, Batch[T]) error) {
	site := newSite("ForEachBatch")
	write(toLeader(s.node, site), site, f)
}

func write[T any](in *node[T], site *engine.Site, f func(context.Context, Batch[T]) error) *engine.Sink {
	return addSink(in, site, func(step *engine.Step, batch Batch[T]) func(context.Context, engine.LedgerSwap) error {
		return func(ctx context.Context, swap engine.LedgerSwap) error {
			batch.Ledger = LedgerSwap(swap)
			return f(in.cadence.markEarly(ctx, step), batch)
		}
	})
}

// addSink has take return the function that writes each of a node's batches.
func addSink[T any](in *node[T], site *engine.Site, take func(*engine.Step, Batch[T]) func(context.Context, engine.LedgerSwap) error) *engine.Sink {
	records := collect(in, site)
	sink := &engine.Sink{Site: site, Take: func(step *engine.Step) func(context.Context, engine.LedgerSwap) error {
		if !in.cadence.fires(step) || !in.isHere() {
			return nil
		}
		return take(step, newBatch(step, in, records.take(step)))
	}}
	in.job.graph.Sinks, in.job.ends[site] = append(in.job.graph.Sinks, sink), true
	return sink
}

func newBatch[T any](step *engine.Step, in *node[T], records []T) Batch[T] {
	c, inputs := in.cadence, step.Inputs
	if in.spread == withLeader {
		inputs = step.JobInputs
	}
	batch := Batch[T]{ID: step.Stamp.ID, Series: step.Series, Part: in.job.shard.Index, CatchUp: step.CatchUp || step.Backlog, Ranges: rangesOf(inputs), Records: records}
	batch.Time, batch.Early = time.Unix(0, c.time(step)), c.isEarly(step)
	batch.Start = batch.Time.Add(-cmp.Or(c.length, c.period))
	return batch
}

func rangesOf(inputs map[string]checkpoint.Input) map[string][]Range {
	bySource := map[string][]Range{}
	for source, input := range inputs {
		if ranges := publicRanges(input.Ranges); len(ranges) > 0 {
			bySource[source] = ranges
		}
	}
	return bySource
}
