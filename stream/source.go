package stream

import "context"

// A Source produces the records of a stream.
//
// Records that a source emits without a [Range] cannot be read again, so a job
// with a durable checkpoint saves the records themselves, once an interval.
type Source[T any] interface {
	// Read emits records to feed until the input ends or ctx is cancelled. It
	// then emits whatever it has already received and returns nil. An error
	// stops the job, so Read retries whatever is worth retrying. A run calls
	// Read once.
	Read(ctx context.Context, feed *Feed[T]) error
}

// A Replayer is a source that can read its input again, which lets a job store
// positions in place of records. Its Read resumes from [Feed.Positions] and
// gives each [Block] a range.
type Replayer[T any] interface {
	Source[T]

	// Replay emits exactly the records of ranges, in order, or fails. A run
	// calls it before Read if the previous run left a batch unfinished.
	Replay(ctx context.Context, ranges []Range, feed *Feed[T]) error
}

// An Acknowledger is a source that wants to know what has been committed.
type Acknowledger interface {
	// Acknowledge is given every committed position. It is called after commits,
	// one call at a time and without holding the job up, so some commits may be
	// passed over. It is called once more, and waited for, when the sources have
	// ended. An error is only logged.
	Acknowledge(ctx context.Context, positions map[string]Position) error
}

// A Block is some input that has been read but not yet decoded. Workers
// decode blocks in parallel, so a single partition can use every core. Blocks
// of 64 KiB to 1 MiB work best. A block is never split between batches.
type Block[T any] struct {
	// Range is where the block came from, or zero if it cannot be read again.
	// A block whose From is not the previous block's Until starts a new range.
	Range Range
	// Origin, unless it is empty, is where the records are now, if that may not be
	// the range's partition. A crash gives it as their partition, for `weir skip`.
	Origin string
	// Size is the number of bytes that the block's records keep alive.
	Size int
	// Decode passes the block's records to emit, in order, a chunk at a time.
	// It may build each chunk in scratch, which is empty and has the capacity
	// of a chunk. The records must stay valid for ever. An error stops the job
	// and nothing of the batch is committed. A block with neither Decode
	// nor TryDecode only moves the partition's position.
	Decode func(scratch []T, emit func([]T)) error
	// TryDecode takes the place of Decode in a block that may hold bad records.
	// It passes each to reject, after emitting the records before it, and returns
	// any error that reject gives. Ctx lasts through a graceful stop.
	TryDecode func(ctx context.Context, scratch []T, emit func([]T), reject func(BadRecord) error) error
	// Strict makes a bad record stop a job that does not keep dead letters. If it
	// is not set, such a job counts the record, logs it and drops it.
	Strict bool
	// Slice, which may be nil, returns a block of just those records whose
	// offsets are from from up to until. Its Range and Size are not used. With it a
	// crash names its record, and `weir skip` can pass over just that one.
	Slice func(from, until int64) Block[T]
}
