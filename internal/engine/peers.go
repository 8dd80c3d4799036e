package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/shard"
)

// A Topology says whether a job is one process or a shard among others.
type Topology interface {
	Shard() shard.Shard
	// SetSignature is given a text that is the same for graphs which can be shards of
	// one job. It is called before Join.
	SetSignature(string)
	// Join returns the peers of one run.
	Join(*Runner) Peers
}

// Peers are the processes that make a job's batches together, as one of them sees
// them. [Alone] has the trivial ones, and package lockstep those of a shard. Only
// the loop's goroutine calls them.
type Peers interface {
	Recovery
	Consensus
	// Exchange sends each shard the message that is listed under it, and one must be
	// for this shard. If receive is set it returns the message from each shard.
	Exchange(ctx context.Context, batch int64, exchange int, messages map[int][]byte, receive bool) ([][]byte, error)
	// TakeTraffic returns what the peers have cost since it was last called.
	TakeTraffic() Traffic
}

// Recovery is how a run takes the place of the one before it.
type Recovery interface {
	// Acquire makes this run the owner of its checkpoint. It is not called if the
	// job keeps none.
	Acquire(ctx context.Context, d *Checkpointer) error
	// Recover repeats the batches that were not committed, and opens the next tick.
	// The state has been loaded, and sinks may have the unfinished batches.
	Recover(ctx context.Context, unfinished []checkpoint.Intent) error
}

// Consensus is how the peers come to make the same batches.
type Consensus interface {
	// Await waits until there is something to do. An error goes with Drain or Leave.
	Await(ctx context.Context, triggers Triggers) (Action, error)
	// Agree returns the next batch, given this process's proposal.
	Agree(ctx context.Context, own Proposal) (Agreement, error)
	// AgreeOnWindows returns the windows that are pending in any of the peers.
	AgreeOnWindows(ctx context.Context, own PendingWindows) (PendingWindows, error)
	// FixInput makes sure that, after a crash, the batch would be repeated as it is. It
	// comes before any stage runs.
	FixInput(ctx context.Context, intent checkpoint.Intent) error
	// ReleaseInbox drops the messages of a batch that is about to be committed, and
	// returns where those of later batches start.
	ReleaseInbox(batch int64) checkpoint.Position
	// Leave says that the process will make no more batches, and why. A Drain does not call it.
	Leave(ctx context.Context, cause error)
}

// Triggers are the events within a process that end the wait for a batch.
type Triggers struct {
	Tick <-chan time.Time
	// Ready says that the round is full or has failed.
	Ready <-chan struct{}
	// Ended gives the sources' error, once, when they have all ended.
	Ended <-chan error
}

// An Action is what the loop does next.
type Action int

// The actions.
const (
	Seal  Action = iota // Make a batch, and go on.
	Drain               // Make a last batch of what has been read, and end.
	Leave               // End now. What has been read is left to the next run.
)

// Traffic is the time spent waiting for peers, and the bytes sent to them.
type Traffic struct {
	Time  time.Duration
	Bytes int
}

// A Proposal is the batch that one process would make next. Shards store theirs
// in the shuffle, so its field names are part of the format.
type Proposal struct {
	// Closes says that the batch is the last of its tick.
	Tick   int64
	Closes bool
	// Due is the first tick at which a window on batch time has records to emit.
	Due int64
	// Backlog says that input which came while the job was down is still unread.
	Backlog bool
	// Time is how far the watermark could go, and Newest the latest event time in the input.
	Time   watermark.Estimate
	Newest int64

	// Run is the id of the run that made the proposal. Inputs are what it read, and
	// Bounds the event times that it accepted.
	Run    string
	Inputs map[string]checkpoint.Input
	Bounds checkpoint.Bounds

	// Only shards set these. SourcesEnded says that the shard's have.
	// Savepoints are the leading shard's, which the others copy.
	SourcesEnded bool `cbor:"Drained"`
	Savepoints   []checkpoint.Savepoint
}

// An Agreement is the batch that all the peers will make. Tick, Closes, Due,
// Backlog, Time and Newest are merged from every proposal. The rest of the proposal
// is this process's own.
type Agreement struct {
	Proposal
	// Elsewhere is the event time up to which the slowest partition of any other
	// shard has been read, or Never.
	Elsewhere int64
	// JobInputs are the inputs of every shard, if this one leads.
	JobInputs map[string]checkpoint.Input
}
