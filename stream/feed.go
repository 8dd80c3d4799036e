package stream

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
)

// A Feed is how a [Source] gives records to its job. It is safe for concurrent
// use.
//
// Its methods wait while the job has no room for more input. They go on
// accepting input during a graceful stop, and fail only once the run has
// failed; the source should then return.
type Feed[T any] struct {
	reader *reader[T]
	inlet  *engine.Inlet
}

// Emit adds records that cannot be read again. It does not keep the slice.
// Many records in one call cost far less than a call for each.
func (f *Feed[T]) Emit(records ...T) error {
	for part := range slices.Chunk(records, taskSize) {
		if err := f.EmitBlock(blockOf(slices.Clone(part))); err != nil {
			return err
		}
	}
	return nil
}

// blockOf gives each record its index as its offset.
func blockOf[T any](records []T) Block[T] {
	return Block[T]{
		Size:   weigh(records),
		Decode: func(_ []T, emit func([]T)) error { emit(records); return nil },
		Slice: func(from, until int64) Block[T] {
			n := int64(len(records))
			return blockOf(records[min(from, n):min(until, n)])
		},
	}
}

// EmitBlock adds a block, which a worker will decode.
func (f *Feed[T]) EmitBlock(block Block[T]) error {
	work, err := f.prepare(block)
	if err == nil {
		_, err = f.inlet.Admit(work)
	}
	return err
}

func (f *Feed[T]) prepare(block Block[T]) (work engine.Block, err error) {
	var frame []byte
	if block.hasRecords() && block.Range.Partition == "" && f.inlet.Durable {
		frame, err = f.save(&block)
	}
	work = f.reader.erase(block, f.inlet)
	work.Frame = frame
	return work, err
}

// save decodes a block now, since the journal needs its records before any
// operator has a chance to fail on them.
func (f *Feed[T]) save(block *Block[T]) (frame []byte, err error) {
	if f.reader.unsavable != nil {
		return nil, f.reader.unsavable
	}
	var records []T
	bad := rejection{rejecter: &f.reader.rejecter, inlet: f.inlet, outcome: new(engine.Outcome)}
	err = block.decode(make([]T, 0, chunkSize), &bad, func(chunk []T) { records = append(records, chunk...) })
	if err == nil {
		err = bad.save()
	}
	if err != nil {
		return nil, err
	}
	decoded := blockOf(records)
	*block = Block[T]{Size: block.Size, Decode: decoded.Decode, Slice: decoded.Slice}
	w := codec.Writer{Bytes: make([]byte, 0, block.Size)}
	f.reader.codec.WriteAll(&w, records)
	return w.Bytes, w.Err
}

// Positions returns where Read resumes in each partition that the job knows.
func (f *Feed[T]) Positions() map[string]Position {
	return convertPositions[Position](f.inlet.Begin())
}

// Start gives positions to those partitions that have none, and returns once
// they are stored. A source that starts at "latest" calls it before it reads, so
// that a crash cannot move the start.
func (f *Feed[T]) Start(positions map[string]Position) error {
	return f.inlet.Start(convertPositions[checkpoint.Position](positions))
}

// OnCommit has the job acknowledge its commits to a, unless it already does to
// another. The job does that by itself for a source that is an [Acknowledger], but a
// wrapper hides the method, so a source that relies on it calls this first in Read.
func (f *Feed[T]) OnCommit(a Acknowledger) { onCommit(f.inlet, a) }

func onCommit(inlet *engine.Inlet, a Acknowledger) {
	inlet.OnCommit(func(ctx context.Context, positions map[string]checkpoint.Position) error {
		return a.Acknowledge(ctx, convertPositions[Position](positions))
	})
}

// Forget drops the position of a partition that is gone for good.
func (f *Feed[T]) Forget(partition string) error { return f.Move(nil, partition) }

// Move sets the positions of some partitions and forgets others. One batch takes
// all of that, so no crash can leave a renamed partition with two names or none.
func (f *Feed[T]) Move(positions map[string]Position, forget ...string) error {
	return move(f.inlet, positions, forget)
}

func move(inlet *engine.Inlet, positions map[string]Position, forget []string) error {
	var blocks []engine.Block
	for _, partition := range forget {
		blocks = append(blocks, engine.Block{Range: checkpoint.Range{Partition: partition, Forget: true}})
	}
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		blocks = append(blocks, engine.Block{Range: Range{partition, positions[partition], positions[partition]}.stored()})
	}
	if len(blocks) == 0 {
		return nil
	}
	_, err := inlet.Admit(blocks...)
	return err
}

// These stand for ends in [Feed.Ends].
const (
	Finished = engine.Finished // the partition will have no more in this run
	Gone     = engine.Gone     // it no longer exists
)

// Ends says where partitions end, as the source has just seen. A source that
// knows calls it before it emits, and then at least every second. That gives the
// job its lag, and keeps event time from passing over a partition that has
// records waiting, or that cannot be reached. After a restart, it keeps timers and
// TTLs waiting for the backlog. A source that must connect first calls Ends(nil)
// before anything else, which holds both back until its next call.
func (f *Feed[T]) Ends(ends map[string]int64) { f.inlet.Ends(ends) }

// Ahead returns the partitions that are so far ahead in event time that the
// source should read others first, if it can. It is nearly always empty.
func (f *Feed[T]) Ahead() map[string]bool { return f.inlet.Ahead() }

// Owns reports whether a [SplitSource] should read a partition.
func (f *Feed[T]) Owns(partition string) bool { return f.inlet.Shard.OwnsPartition(partition) }

// Shards returns how many feeds share the source's partitions: one, unless the
// job is a cluster.
func (f *Feed[T]) Shards() int { return max(f.inlet.Shard.Count, 1) }

// Once reports whether the source should stop at the end that its input had
// when Read was called.
func (f *Feed[T]) Once() bool { return f.reader.node.job.config.Once }

// Reject counts and logs a record that the source had to drop, and cannot give
// to a block's TryDecode as a [BadRecord]. A block's Decode may call it.
func (f *Feed[T]) Reject(err error) { f.inlet.Drop("dropped a record", err) }

// Skip counts and logs a loss: n records that were gone before the source could
// read them.
func (f *Feed[T]) Skip(n int64, cause error) { f.inlet.Lose(int(n), cause) }

// Retry calls attempt, with backoff and a warning each time, until it succeeds, it fails
// with a [Permanent] error, or the run ends. The job shows as blocked meanwhile. It
// is for a block's TryDecode that needs a service.
func (f *Feed[T]) Retry(what string, attempt func() error) error { return f.inlet.Retry(what, attempt) }

// Stateless reports whether the job names no store at all, so that a source
// which can remember its own positions should.
func (f *Feed[T]) Stateless() bool { return f.reader.node.job.config.Checkpoint == nil }

// Logger returns the job's logger, with the source's name.
func (f *Feed[T]) Logger() *slog.Logger { return f.inlet.Log }

func (r Range) stored() checkpoint.Range {
	return checkpoint.Range{Partition: r.Partition, From: checkpoint.Position(r.From), Until: checkpoint.Position(r.Until)}
}

func publicRanges(stored []checkpoint.Range) (ranges []Range) {
	ranges = slices.Grow(ranges, len(stored))
	for _, r := range stored {
		if !r.Forget {
			ranges = append(ranges, Range{r.Partition, Position(r.From), Position(r.Until)})
		}
	}
	return ranges
}

func convertPositions[To, From Position | checkpoint.Position](from map[string]From) map[string]To {
	to := make(map[string]To, len(from))
	for partition, position := range from {
		to[partition] = To(position)
	}
	return to
}
