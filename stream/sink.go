package stream

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/terminal"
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
	addSink(s.out.Node, name, sink, splits(sink), writerTo(sink))
}

// WriteWhole is [Stream.Write], except that in a sharded job even a [SplitSink]
// gets whole batches, from one shard.
func (s Stream[T]) WriteWhole(name string, sink Sink[T]) {
	addSink(s.out.Node, name, sink, false, writerTo(sink))
}

// ForEachBatch calls f with each batch, on the terms of [Sink]. It is Spark's
// foreachRDD.
func (s Stream[T]) ForEachBatch(f func(context.Context, Batch[T]) error) {
	site := flow.NewSite("ForEachBatch")
	s.out.Node.ToLeader(site).Write(site, func(ctx context.Context, b flow.Batch) error { return f(ctx, batchOf[T](b)) })
}

// A ledgerKeeper is a [TransactionalSink] of any type.
type ledgerKeeper interface {
	Ledger(ctx context.Context, key string) ([]byte, error)
	SwapLedger(ctx context.Context, swap LedgerSwap) error
}

// addSink looks at sink only for the methods that a sink may have beside Write.
func addSink(in *flow.Node, name string, sink any, split bool, write func(context.Context, flow.Batch) error) {
	site := in.Graph.NamedSite("Write", name)
	if adding, ok := sink.(interface{ Adds() bool }); ok && adding.Adds() {
		in.CheckFinal(site)
	}
	if !split {
		in = in.ToLeader(site)
	}
	added := in.Write(site, write)
	if keeper, ok := sink.(ledgerKeeper); ok && in.IsHere() {
		in.Graph.NeedCheckpoint(site, "the sink takes each batch exactly once", "write everything again in each run")
		swap := func(ctx context.Context, swap engine.LedgerSwap) error {
			return keeper.SwapLedger(ctx, LedgerSwap(swap))
		}
		added.Ledger = &engine.LedgerStore{Read: keeper.Ledger, Swap: swap}
	}
}

// Inlining this or batchOf would copy it several times for each type of record.
//
//go:noinline
func writerTo[T any](sink Sink[T]) func(context.Context, flow.Batch) error {
	return func(ctx context.Context, b flow.Batch) error { return sink.Write(ctx, batchOf[T](b)) }
}

//go:noinline
func batchOf[T any](b flow.Batch) Batch[T] {
	return Batch[T]{
		ID: b.ID, Series: b.Series, Part: b.Part, Time: b.Time, Early: b.Early, CatchUp: b.CatchUp, Start: b.Start,
		Ranges: rangesOf(b.Inputs), Ledger: LedgerSwap(b.Ledger), Records: erased.As[T](b.Records),
	}
}

// An AddingSink adds each batch to what it has, so a job refuses, before it
// starts, to give it a window's early updates. A wrapper hides this method, so
// the sink should call [CheckAdding] too.
type AddingSink[T any] interface {
	Sink[T]
	// Adds reports whether this one does.
	Adds() bool
}

// CheckAdding returns a [Permanent] error if a sink's Write was given ctx with a
// window's early updates, which must not be added up. A sink calls it before it
// adds records to what it has. It works however the sink is wrapped.
func CheckAdding(ctx context.Context) error { return Permanent(flow.CheckAdding(ctx)) }

// Print writes the time and the first n records of each batch to standard
// output. Control characters are shown as escapes.
func (s Stream[T]) Print(n int) { addPrint(s.out.Node, flow.NewSite("Print"), n) }

func addPrint(in *flow.Node, site *worker.Site, n int) {
	if n < 0 {
		in.Graph.Refusef(site, "n is %d; it must not be negative", n)
	}
	in.ToLeader(site).Write(site, func(_ context.Context, batch flow.Batch) error {
		text, records := fmt.Appendln(nil, terminal.Heading(batch.ID, batch.Time)), batch.Records.Reflect()
		for i := range min(n, records.Len()) {
			text = fmt.Appendln(text, terminal.Escape(terminal.Sprint(records.Index(i).Interface())))
		}
		if more := records.Len() - n; more > 0 {
			text = fmt.Appendf(text, "... and %d more\n", more)
		}
		_, err := os.Stdout.Write(text)
		return Permanent(err)
	})
}

// Discard ends a stream whose records are of no use. Without it, Run would take an
// operator whose result goes nowhere for a mistake.
func (s Stream[T]) Discard() { s.out.Node.Discard(flow.NewSite("Discard")) }
