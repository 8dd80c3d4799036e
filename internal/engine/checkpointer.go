package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/lsm"
)

// A Checkpointer is the storage of a job that keeps a checkpoint. What it exports is for
// [Recovery.Acquire].
type Checkpointer struct {
	run        *Runner
	checkpoint *checkpoint.Checkpoint // nil until the run owns it
	// takesSavepoints is set if the run takes them by itself, and not in step with shards.
	takesSavepoints bool
	// intended is the last batch whose intent this run has stored. A process that is
	// alone stores it before the stages run, and a shard only before the sinks do.
	intended int64
	saving   *semaphore.Weighted // held while the write-ahead log is being saved
}

func newCheckpointer(r *Runner) *Checkpointer {
	return &Checkpointer{run: r, saving: semaphore.NewWeighted(1)}
}

// Check returns the reasons why a graph could not take over its checkpoint. It
// changes nothing.
func Check(ctx context.Context, graph *Graph, config Config) error {
	if !keepsCheckpoint(ctx, config) {
		return nil
	}
	c, err := openCheckpoint(ctx, config)
	if err != nil {
		return err
	}
	if err := intake.CheckRisk(graph.Sources, c.CheckPersistence(ctx)); err != nil {
		return err
	}
	return c.Check(ctx, config.Topology.Shard(), graph.Claims())
}

func openCheckpoint(ctx context.Context, config Config) (*checkpoint.Checkpoint, error) {
	c, err := checkpoint.Open(ctx, config.Store, config.Name, config.Log)
	if err != nil {
		return nil, fmt.Errorf("opening the checkpoint: %w", err)
	}
	return c, nil
}

// CheckPersistence refuses a store that would lose, in a crash, records which cannot
// be read again. Should a source that claims to replay save a record even so, the run
// stops gracefully, which keeps what it has read, and then fails.
func (d *Checkpointer) CheckPersistence(ctx context.Context, c *checkpoint.Checkpoint) error {
	return d.run.intake.SetRisk(c.CheckPersistence(ctx), func(err error) { d.run.stopWith(refusal{err}) })
}

// Connect lets a checkpoint use the run's disk and memory, ask its sinks, and show its waits to
// the observer.
func (d *Checkpointer) Connect(c *checkpoint.Checkpoint) {
	c.SetLocal(d.run.states.local)
	c.Rewriting = d.run.Observer.Rewriting
	c.SinkIsBehind = d.run.sinks.anyIsBehind
	c.Retry = func(ctx context.Context, attempt func() error) error {
		return d.run.Retry(ctx, d.run.Log, "the checkpoint store", "checkpoint", attempt)
	}
}

// Hold takes a checkpoint that the run now owns, and renews its lease until ctx ends.
func (d *Checkpointer) Hold(ctx context.Context, c *checkpoint.Checkpoint) {
	d.checkpoint = c
	if lease := d.run.Lease; lease > 0 {
		d.run.Go(func() error { return c.Renew(ctx, lease) })
	}
}

// ServeRequests calls grant with the name of each savepoint that someone asks for.
// Only a run that has a lease is asked.
func (d *Checkpointer) ServeRequests(ctx context.Context, grant func(name string) error) {
	if d.run.Lease == 0 {
		return
	}
	d.run.Go(func() error {
		for {
			name, err := d.checkpoint.AwaitRequest(ctx, d.run.Lease)
			if err != nil {
				return err
			}
			if err := grant(name); err != nil {
				return err
			}
		}
	})
}

// open logs what the run starts from, so that a checkpoint which is lost or
// mistyped does not go unnoticed.
func (d *Checkpointer) open(ctx context.Context) (checkpoint.Manifest, error) {
	if err := d.run.peers.Acquire(ctx, d); err != nil {
		return checkpoint.Manifest{}, err
	}
	manifest := d.checkpoint.Manifest()
	if len(manifest.Entries) > 0 {
		d.run.Log.Info("resuming from the checkpoint", "batch", manifest.Last.ID)
	} else {
		d.run.Log.Info("starting a new checkpoint, since the store has none for this job")
	}
	return manifest, nil
}

func (d *Checkpointer) load(ctx context.Context, ahead []checkpoint.Intent) ([]checkpoint.Intent, error) {
	r, c := d.run, d.checkpoint
	manifest, unfinished := c.Manifest(), ahead
	if len(ahead) == 0 && manifest.Intent != nil {
		unfinished = []checkpoint.Intent{*manifest.Intent}
	}
	if err := d.checkRepeatable(&manifest, unfinished); err != nil {
		return nil, err
	}
	if d.takesSavepoints {
		if err := c.SavepointAtStart(ctx, r.History, r.Clock.Now()); err != nil {
			return nil, err
		}
	}
	if err := c.Adopt(ctx, r.Graph.Claims()); err != nil {
		return nil, err
	}
	manifest = c.Manifest()
	r.schedule.last = manifest.Last
	r.eventTime.load(&manifest)
	stored := func(name string) (*lsm.Tree, checkpoint.Memo) { return c.Tree(name), manifest.Entries[name].Memo }
	if err := r.states.open(ctx, stored); err != nil {
		return nil, err
	}
	return unfinished, r.intake.Restore(ctx, c)
}

// checkRepeatable refuses code that cannot repeat the unfinished batches as they were.
func (d *Checkpointer) checkRepeatable(manifest *checkpoint.Manifest, unfinished []checkpoint.Intent) error {
	const wayOut = "run the earlier code once more and stop it gracefully"
	if len(unfinished) == 0 {
		return nil
	}
	if d.run.Graph.WholeTicks && slices.ContainsFunc(unfinished, func(i checkpoint.Intent) bool { return !i.Stamp.Closes }) {
		return fmt.Errorf("%w: an early batch is unfinished, and a job that joins or unites a window with a plain stream cannot repeat one; "+
			"%s, or give the batch up with `weir intent drop`", checkpoint.ErrIncompatible, wayOut)
	}
	if err := manifest.CheckSpans(d.run.Graph.Claims()); err != nil {
		return fmt.Errorf("%w; %s; if that cannot be done, %s", err, wayOut, d.howToGiveUp())
	}
	return nil
}

func (d *Checkpointer) howToGiveUp() string {
	switch {
	case !d.run.Topology.Shard().Alone():
		return "go back with `weir rewind`, or move the offsets with `weir offsets reset`"
	case d.checkpoint.Manifest().Intent == nil: // Only a sink knows of the batch.
		return "have the job ignore that a sink has it, with `weir ledger reset SINK`"
	}
	return checkpoint.GiveUpAdvice
}

func (d *Checkpointer) intend(ctx context.Context, intent checkpoint.Intent) error {
	if d.intended == intent.Stamp.ID {
		return nil
	}
	d.intended = intent.Stamp.ID
	if d.takesSavepoints {
		if err := d.checkpoint.SavepointIfDue(ctx, d.run.History, d.run.Clock.Now()); err != nil {
			return err
		}
	}
	return d.withUnsaved(ctx, func(unsaved map[string]checkpoint.Change) error { return d.checkpoint.Intend(ctx, intent, unsaved) })
}

// withUnsaved calls save with the frames of the write-ahead log that have not been
// saved. Calls take turns, so that frames reach the checkpoint in order.
func (d *Checkpointer) withUnsaved(ctx context.Context, save func(map[string]checkpoint.Change) error) error {
	if d.saving.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer d.saving.Release(1)
	return save(d.run.intake.TakeUnsaved())
}

func (d *Checkpointer) saveWAL(ctx context.Context) error {
	return d.withUnsaved(ctx, func(unsaved map[string]checkpoint.Change) error {
		if len(unsaved) == 0 {
			return nil
		}
		return d.checkpoint.Append(ctx, unsaved)
	})
}

func (d *Checkpointer) whileSavingWAL(ctx context.Context, work func(context.Context) error) error {
	group, workCtx := errgroup.WithContext(ctx)
	clock, done := d.run.Clock, make(chan struct{})
	group.Go(func() error {
		for {
			select {
			case <-clock.At(clock.Now().Add(d.run.Interval)):
				if err := d.saveWAL(ctx); err != nil {
					return err
				}
			case <-done:
				return nil
			}
		}
	})
	err := work(workCtx)
	close(done)
	return cmp.Or(group.Wait(), err)
}

// commit publishes the operators' state, the partitions' event times, and the end of
// the frames that the batch took from the write-ahead log.
func (d *Checkpointer) commit(ctx context.Context, step *Step, inbox checkpoint.Position) error {
	changes := map[string]checkpoint.Change{}
	for _, state := range d.run.Graph.States {
		changes[state.Name] = checkpoint.Change{Memo: &state.Memo}
	}
	for _, source := range d.run.Graph.Sources {
		if taken := step.Inputs[source.Name].LastFrame; taken != 0 {
			changes[source.Name] = checkpoint.Change{Expired: taken}
		}
	}
	if step.Kind.HasInput() {
		d.run.eventTime.save(changes)
	}
	return d.checkpoint.Commit(ctx, changes, inbox)
}

func (d *Checkpointer) close(ctx context.Context) {
	if d.checkpoint == nil {
		return
	}
	if err := d.saveWAL(ctx); err != nil {
		d.run.Log.Error("records that cannot be read again were lost", "error", err)
	}
	if d.run.Lease > 0 {
		_ = d.checkpoint.Release(ctx) // If this fails, the lease lapses.
	}
}

func (d *Checkpointer) closeTrees() {
	if d.checkpoint != nil {
		d.checkpoint.Close()
	}
}

func (*Checkpointer) isDurable() bool                     { return true }
func (d *Checkpointer) confirm(ctx context.Context) error { return d.checkpoint.Confirm(ctx) }
