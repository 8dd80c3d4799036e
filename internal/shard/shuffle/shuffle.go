// Package shuffle carries messages between the shards of a job, through a log
// that gives each shard a durable inbox.
//
// A shard that crashes sends its messages again, and they may differ, as when a
// lookup has changed its answer. Every shard takes the first that it finds. The
// log adds the messages of one send to all inboxes or none, so all take the same.
package shuffle

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
)

// Logs are the inboxes of a job.
type Logs interface {
	// Log returns the connection to them for one run of a shard.
	Log(shard.Shard) Log
}

// A Log is one run's connection to the inboxes. Its errors are retried unless they are
// permanent. Fetch runs beside the other methods.
type Log interface {
	// Append adds records to inboxes, all or none, and after whatever earlier runs
	// of the shard have added.
	Append(ctx context.Context, records []Record) error
	// Fetch waits a while for the records of the shard's own inbox from a position
	// on, and returns them with the next position. The zero position is the start.
	Fetch(ctx context.Context, from checkpoint.Position) ([]Record, checkpoint.Position, error)
	// Trim allows the records of that inbox before an offset to be deleted.
	Trim(ctx context.Context, before int64) error
}

// A Record is an entry of an inbox, of at most [FragmentSize] bytes beside its key.
type Record struct {
	Inbox      int
	Offset     int64 // set by Fetch
	Key, Value []byte
}

// FragmentSize is well within what a Kafka broker takes by default.
const FragmentSize = 512 << 10

// ErrLost marks an inbox that lacks messages which its shard needs.
var ErrLost = errors.New("the shuffle has lost records, or the checkpoint is an old copy; " +
	"stop the job, and start the shuffle afresh with `weir reshard` or `weir rewind`")
