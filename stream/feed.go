package stream

import (
	"context"
	"log/slog"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/operator/source"
)

// A Feed is how a [Source] gives records to its job. It is safe for concurrent
// use.
//
// Its methods wait while the job has no room for more input. They go on
// accepting input during a graceful stop, and fail only once the run has
// failed; the source should then return.
type Feed[T any] struct {
	feed source.Feed
	job  *Job
}

// Emit adds records that cannot be read again. It does not keep the slice.
// Many records in one call cost far less than a call for each.
func (f *Feed[T]) Emit(records ...T) error { return f.feed.Emit(erased.Of(records)) }

// EmitBlock adds a block, which a worker will decode.
func (f *Feed[T]) EmitBlock(block Block[T]) error { return f.feed.EmitBlock(eraseBlock(block)) }

// Positions returns where Read resumes in each partition that the job knows.
func (f *Feed[T]) Positions() map[string]Position { return publicPositions(f.feed.Positions()) }

// Start gives positions to those partitions that have none, and returns once
// they are stored. A source that starts at "latest" calls it before it reads, so
// that a crash cannot move the start.
func (f *Feed[T]) Start(positions map[string]Position) error {
	return f.feed.Start(storedPositions(positions))
}

// OnCommit has the job acknowledge its commits to a, unless it already does to
// another. The job does that by itself for a source that is an [Acknowledger], but a
// wrapper hides the method, so a source that relies on it calls this first in Read.
func (f *Feed[T]) OnCommit(a Acknowledger) { onCommit(f.feed, a) }

func onCommit(feed source.Feed, a Acknowledger) {
	feed.OnCommit(func(ctx context.Context, positions map[string]checkpoint.Position) error {
		return a.Acknowledge(ctx, publicPositions(positions))
	})
}

// Forget drops the position of a partition that is gone for good.
func (f *Feed[T]) Forget(partition string) error { return f.Move(nil, partition) }

// Move sets the positions of some partitions and forgets others. One batch takes
// all of that, so no crash can leave a renamed partition with two names or none.
func (f *Feed[T]) Move(positions map[string]Position, forget ...string) error {
	return f.feed.Move(storedPositions(positions), forget)
}

// These stand for ends in [Feed.Ends].
const (
	Finished = progress.Finished // the partition will have no more in this run
	Gone     = progress.Gone     // it no longer exists
)

// Ends says where partitions end, as the source has just seen. A source that
// knows calls it before it emits, and then at least every second. That gives the
// job its lag, and keeps event time from passing over a partition that has
// records waiting, or that cannot be reached. After a restart, it keeps timers and
// TTLs waiting for the backlog. A source that must connect first calls Ends(nil)
// before anything else, which holds both back until its next call.
func (f *Feed[T]) Ends(ends map[string]int64) { f.feed.Progress.Ends(ends) }

// Ahead returns the partitions that are so far ahead in event time that the
// source should read others first, if it can. It is nearly always empty.
func (f *Feed[T]) Ahead() map[string]bool { return f.feed.Ahead() }

// Owns reports whether a [SplitSource] should read a partition.
func (f *Feed[T]) Owns(partition string) bool { return f.feed.Shard.OwnsPartition(partition) }

// Shards returns how many feeds share the source's partitions: one, unless the
// job is a cluster.
func (f *Feed[T]) Shards() int { return max(f.feed.Shard.Count, 1) }

// Once reports whether the source should stop at the end that its input had
// when Read was called.
func (f *Feed[T]) Once() bool { return f.job.once }

// Reject counts and logs a record that the source had to drop, and cannot give
// to a block's TryDecode as a [BadRecord]. A block's Decode may call it.
func (f *Feed[T]) Reject(err error) { f.feed.Drop("dropped a record", err) }

// Skip counts and logs a loss: n records that were gone before the source could
// read them.
func (f *Feed[T]) Skip(n int64, cause error) { f.feed.Lose(int(n), cause) }

// Retry calls attempt, with backoff and a warning each time, until it succeeds, it fails
// with a [Permanent] error, or the run ends. The job shows as blocked meanwhile. It
// is for a block's TryDecode that needs a service.
func (f *Feed[T]) Retry(what string, attempt func() error) error { return f.feed.Retry(what, attempt) }

// Stateless reports whether the job names no store at all, so that a source
// which can remember its own positions should.
func (f *Feed[T]) Stateless() bool { return f.job.config.Store == nil }

// Logger returns the job's logger, with the source's name.
func (f *Feed[T]) Logger() *slog.Logger { return f.feed.Log }

// CheckSaving returns an error if the job could not safely keep records that
// have no [Range]. A [Replayer] calls it before it opens input that it can read
// only once, such as a pipe, so that a refusal consumes none of it.
func (f *Feed[T]) CheckSaving() error { return f.feed.CheckSaving() }
