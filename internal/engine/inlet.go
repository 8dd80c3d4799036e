package engine

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
)

// An Inlet is one source's way into a run. It is safe for concurrent use.
type Inlet struct {
	*Source
	// Durable says that a block which cannot be read again needs a frame.
	Durable bool
	Shard   shard.Shard
	Log     *slog.Logger
	// Letters is the inlet of the source's Letters, if it has them.
	Letters *Inlet

	index      int
	intake     *intake
	clock      Clock
	board      *Board
	checkpoint *checkpoint.Checkpoint // nil if nothing is saved
	// saved holds the journal's frames that no batch has taken.
	saved        []checkpoint.Frame
	skips        []checkpoint.Skip
	fronts       fronts
	lastHeld     int                          // by its latest block; this too belongs to the intake's lock
	background   *sync.WaitGroup              // the run's goroutines
	acknowledger atomic.Pointer[acknowledger] // nil unless the source wants to know what is committed
	dropped      dropped
	screen       screen

	mu        sync.Mutex
	positions map[string]checkpoint.Position // where the source resumes
}

// Admit hands one or more blocks to the workers, all in one round, waiting
// while that is full. It returns a channel that closes when the round is sealed.
func (in *Inlet) Admit(blocks ...Block) (sealed <-chan struct{}, err error) {
	r, err := in.intake.admit(in, blocks)
	return r.sealed, err
}

// Positions returns where the source resumes.
func (in *Inlet) Positions() map[string]checkpoint.Position {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.positions)
}

// Begin is Positions for the source itself, which has thereby started.
func (in *Inlet) Begin() map[string]checkpoint.Position {
	in.changeFronts(func(f *fronts) { f.starting = false })
	return in.Positions()
}

// owned returns a copy of those positions whose partitions the shard reads.
func (in *Inlet) owned(positions map[string]checkpoint.Position) map[string]checkpoint.Position {
	own := maps.Clone(positions)
	maps.DeleteFunc(own, func(partition string, _ checkpoint.Position) bool { return !in.Shard.OwnsPartition(partition) })
	return own
}

// Start stores positions for those of their partitions that have none.
func (in *Inlet) Start(starts map[string]checkpoint.Position) error {
	if in.checkpoint != nil {
		if err := in.checkpoint.Start(in.intake.ctx, in.Name, starts); err != nil {
			return err
		}
	}
	in.changeFronts(func(f *fronts) { f.start(in.owned(starts)) })
	in.mu.Lock()
	defer in.mu.Unlock()
	checkpoint.Fill(in.positions, starts)
	return nil
}

// Context ends only when the run does, so unlike the source's own it lasts through
// a graceful stop.
func (in *Inlet) Context() context.Context { return in.intake.ctx }

// Retry calls f until it succeeds, it fails permanently or the run ends.
func (in *Inlet) Retry(what string, f func() error) error {
	return in.board.watch(in.String(), f, func(attempt func() error) error { return retry.Do(in.Context(), in.Log, what, attempt) })
}

// recall admits the saved frames up to a tag.
func (in *Inlet) recall(until int64) error {
	for ; len(in.saved) > 0 && in.saved[0].Tag <= until; in.saved = in.saved[1:] {
		frame := in.saved[0]
		in.saved[0].Data = nil
		block := in.Recall(frame.Data, in)
		block.tag = frame.Tag
		if _, err := in.Admit(block); err != nil {
			return err
		}
	}
	return nil
}
