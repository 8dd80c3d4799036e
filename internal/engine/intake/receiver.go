package intake

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/shard"
)

// A Receiver is one source's way into a run. It is safe for concurrent use.
type Receiver struct {
	*Source
	// Durable says that a block which cannot be read again needs a frame.
	Durable  bool
	Shard    shard.Shard
	Log      *slog.Logger
	Progress *progress.Source
	// DeadLetters is the receiver of the source's DeadLetters, if it has them.
	DeadLetters *Receiver

	index        int
	intake       *Intake
	skips        []checkpoint.Skip
	saved        []checkpoint.Frame           // those of the write-ahead log that no batch has taken
	acknowledger atomic.Pointer[acknowledger] // nil unless the source wants to know what is committed
	dropped      dropped
	streaks      streaks

	// These two belong to the intake's lock.
	lastHeld int   // what the latest block cost
	lastTag  int64 // the number of the latest frame in the write-ahead log

	mu        sync.Mutex
	positions map[string]checkpoint.Position // where the source resumes
}

func newReceivers(in *Intake) (all []*Receiver) {
	c := in.config
	for i, source := range c.Sources {
		all = append(all, &Receiver{
			Source: source, Durable: c.Durable, Shard: c.Shard, Log: c.Log.With("source", source.Name), Progress: progress.NewSource(!c.Shard.Alone()),
			index: i, intake: in, positions: map[string]checkpoint.Position{}, streaks: streaks{partitions: map[string]Outcome{}},
		})
	}
	for _, r := range all {
		if i := slices.Index(c.Sources, r.Source.DeadLetters); i >= 0 {
			r.DeadLetters = all[i]
		}
	}
	return all
}

// Admit hands one or more blocks to the workers, all in one round, waiting
// while that is full. It returns a channel that closes when the round is sealed.
func (r *Receiver) Admit(blocks ...Block) (sealed <-chan struct{}, err error) {
	round, err := r.intake.admit(r, blocks)
	return round.sealed, err
}

// Positions returns where the source resumes. Asking shows that it has started.
func (r *Receiver) Positions() map[string]checkpoint.Position {
	r.Progress.SetStarting(false)
	return r.startPositions()
}

func (r *Receiver) startPositions() map[string]checkpoint.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.positions)
}

// owned returns a copy of those positions whose partitions the shard reads.
func (r *Receiver) owned(positions map[string]checkpoint.Position) map[string]checkpoint.Position {
	own := maps.Clone(positions)
	maps.DeleteFunc(own, func(partition string, _ checkpoint.Position) bool { return !r.Shard.OwnsPartition(partition) })
	return own
}

// Start stores positions for those of their partitions that have none.
func (r *Receiver) Start(starts map[string]checkpoint.Position) error {
	if r.Durable {
		if err := r.intake.checkpoint.Start(r.Context(), r.Name, starts); err != nil {
			return err
		}
	}
	r.Progress.Start(r.owned(starts))
	r.mu.Lock()
	defer r.mu.Unlock()
	checkpoint.AddMissing(r.positions, starts)
	return nil
}

// Move sets the positions of some partitions and forgets others, all in one round.
func (r *Receiver) Move(positions map[string]checkpoint.Position, forget []string) error {
	var blocks []Block
	for _, partition := range forget {
		blocks = append(blocks, Block{Range: checkpoint.Range{Partition: partition, Forget: true}})
	}
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		blocks = append(blocks, Block{Range: checkpoint.Range{Partition: partition, From: positions[partition], Until: positions[partition]}})
	}
	if len(blocks) == 0 {
		return nil
	}
	_, err := r.Admit(blocks...)
	return err
}

// Ahead returns the partitions that the source should leave alone for now.
func (r *Receiver) Ahead() map[string]bool {
	if gate := r.intake.config.Gate; gate != nil {
		return gate.Ahead(r.Name)
	}
	return nil
}

// Context ends only when the run does, so unlike the source's own it lasts through
// a graceful stop.
func (r *Receiver) Context() context.Context { return r.intake.ctx }

// Retry calls attempt until it succeeds, it fails permanently or the run ends.
func (r *Receiver) Retry(what string, attempt func() error) error {
	return r.intake.config.Retry(r.Context(), r.Log, r.String(), what, attempt)
}
