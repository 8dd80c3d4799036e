// Package intake takes blocks from a job's sources, runs them on the workers as
// they arrive, and gathers them into rounds. A round is the input of one batch.
// Sources wait while the round that is filling has used up the job's budget.
package intake

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/shard"
)

// Config is what an intake needs from its run.
type Config struct {
	Sources []*Source
	// Lanes has three equal sets, as [worker.NewLanes] makes them.
	Lanes  []*worker.Lane
	Budget int
	// WholeTicks keeps a full round from asking to be sealed before its tick.
	WholeTicks bool
	Shard      shard.Shard
	// Durable says that the job keeps a checkpoint, which then saves the records
	// that cannot be read again.
	Durable bool
	// Gate may be nil.
	Gate Gate
	Now  func() time.Time
	Log  *slog.Logger
	// Go runs work in a goroutine that the run waits for at its end.
	Go func(work func())
	// Retry repeats a source's call to a service, and shows the job as waiting on it.
	Retry func(ctx context.Context, log *slog.Logger, on, what string, attempt func() error) error
}

// A Gate is how event time sees the blocks of each round. Where there is one, a round
// takes no input until [Intake.Open] is called, so the gate deals with one round at a time.
type Gate interface {
	// BeforeBlock and AfterBlock are called by the worker that runs a block. Seq is
	// the block's place in its round.
	BeforeBlock(lane *worker.Lane)
	AfterBlock(lane *worker.Lane, source, partition string, seq int)
	// Sealed gives how far the round's input reaches, by source and partition. Full
	// says that sources may have been kept waiting.
	Sealed(offsets map[string]map[string]progress.Offsets, full bool)
	// Ahead returns the partitions that a source should leave alone for now.
	Ahead(source string) map[string]bool
}

// An Intake fills one round after another. It is safe for concurrent use.
type Intake struct {
	// Receivers are in the order of the sources.
	Receivers []*Receiver

	config Config
	ctx    context.Context // ends with the run
	queue  chan task
	spare  []*worker.Lane // for batches with no input
	// checkpoint is nil until Restore. Risk is why its store would lose the
	// write-ahead log in a crash, and refuse is called if a source uses that even so.
	checkpoint *checkpoint.Checkpoint
	risk       error
	refuse     func(error)
	resumed    bool // an earlier run had committed a batch

	mu       sync.Mutex
	filling  *Round
	idle     []*worker.Lane // those that the next round will fill
	unsaved  map[string]checkpoint.Change
	mostKeys int
	ballast  ballast
	backlog  bool // the input that came while the job was down is still being read
}

// New returns an intake and starts its workers, which end with ctx.
func New(ctx context.Context, config Config) *Intake {
	lanes, workers := config.Lanes, len(config.Lanes)/3
	in := &Intake{
		config: config, ctx: ctx, mostKeys: math.MaxInt, queue: make(chan task, 2*workers), unsaved: map[string]checkpoint.Change{},
		idle: lanes[workers : 2*workers], spare: lanes[2*workers:],
	}
	in.Receivers = newReceivers(in)
	in.startRound(lanes[:workers])
	for i := range workers {
		config.Go(func() { in.work(i) })
	}
	return in
}

func (in *Intake) startRound(lanes []*worker.Lane) {
	in.filling = newRound(lanes)
	if in.config.Gate != nil {
		in.filling.opened = make(chan struct{})
	}
}

// SetBudget changes the budget, for the round that is filling too. A round is also full once it has
// so many keys.
func (in *Intake) SetBudget(bytes, keys int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.config.Budget, in.mostKeys = bytes, keys
}

// Open lets the round that waits at the gate take input until a time, or with no
// limit if that is zero.
func (in *Intake) Open(until time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if r := in.filling; r.opened != nil {
		close(r.opened)
		r.opened, r.expires = nil, until
	}
}

// A Filling describes the round that is filling.
type Filling struct {
	// Ready receives once the round is full or has failed, and so should be sealed.
	Ready          <-chan struct{}
	HasInput, Full bool
}

// Filling returns how that round stands now.
func (in *Intake) Filling() Filling {
	in.mu.Lock()
	defer in.mu.Unlock()
	return Filling{in.filling.ready, in.filling.blocks > 0, in.filling.full}
}

// Seal starts the next round, and returns the last once its blocks have run. The
// batch of the round before that must be finished.
func (in *Intake) Seal(ctx context.Context) (*Round, error) {
	r := in.nextRound()
	close(r.sealed)
	select {
	case <-r.finished:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.err != nil {
		return nil, r.err
	}
	return r, in.screen(r)
}

// nextRound returns the round that it replaces.
func (in *Intake) nextRound() *Round {
	in.mu.Lock()
	defer in.mu.Unlock()
	r := in.filling
	in.startRound(in.idle)
	in.idle = r.Lanes
	if gate := in.config.Gate; gate != nil {
		gate.Sealed(in.Offsets(), r.full || r.expired)
	}
	in.backlog = in.backlog && slices.ContainsFunc(in.Receivers, func(source *Receiver) bool { return source.Progress.HasBacklog() })
	r.Backlog = in.backlog
	for _, source := range in.Receivers {
		r.ended = append(r.ended, source.Progress.Ended())
	}
	r.finishOne()
	return r
}

// SpareLanes returns the lanes for a batch that has no input.
func (in *Intake) SpareLanes() []*worker.Lane { return in.spare }

// Offsets returns how far each partition has come, by source.
func (in *Intake) Offsets() map[string]map[string]progress.Offsets {
	offsets := map[string]map[string]progress.Offsets{}
	for _, source := range in.Receivers {
		offsets[source.Name] = source.Progress.Snapshot()
	}
	return offsets
}

// Close keeps out any more blocks, and logs what the sources dropped.
func (in *Intake) Close() {
	in.mu.Lock()
	in.filling.closed = true
	in.mu.Unlock()
	for _, source := range in.Receivers {
		source.logDropped()
	}
}
