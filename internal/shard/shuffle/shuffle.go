// Package shuffle carries letters between the shards of a job, through a log
// that gives each shard a durable inbox.
//
// A shard that crashes sends its letters again, and they may differ, as when a
// lookup has changed its answer. Every shard takes the first that it finds. The
// log adds a sending to all inboxes or none, so they all take the same one.
package shuffle

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A Seat is what makes a job one shard of many. It takes the place of the job's
// store in its Config.
type Seat struct {
	state.Store
	shard.Shard
	Log Log
	// Graph is the signature of the job's pipeline, once the job has been checked.
	Graph string
	// Identity is that of the job's checkpoint, or empty if the shard may start one.
	Identity string
	// Rested is the last batch that the shard's run has been seen to be done with.
	Rested atomic.Int64
}

// Logs are the inboxes of a job.
type Logs interface {
	// Log returns the way to them for one run of a shard.
	Log(shard.Shard) Log
}

// A Log is one run's way to the inboxes. Its errors are retried unless they are
// permanent. Fetch runs beside the other methods.
type Log interface {
	// Append adds records to inboxes, all or none, and after whatever earlier runs
	// of the shard have added.
	Append(ctx context.Context, records []Record) error
	// Fetch waits a while for the records of the shard's own inbox from a position
	// on, and returns them with the next position. The zero position is the start.
	Fetch(ctx context.Context, from checkpoint.Position) ([]Record, checkpoint.Position, error)
	// Trim lets the records of that inbox go that are before an offset.
	Trim(ctx context.Context, before int64) error
}

// A Record is an entry of an inbox, of at most [PieceSize] bytes beside its key.
type Record struct {
	Inbox      int
	Offset     int64 // set by Fetch
	Key, Value []byte
}

// PieceSize is well within what a Kafka broker takes by default.
const PieceSize = 512 << 10

// ErrLost marks an inbox that lacks letters which its shard needs.
var ErrLost = errors.New("the shuffle has lost records, or the checkpoint is an old copy; " +
	"stop the job, and start the shuffle afresh with `weir reshard` or `weir rewind`")
