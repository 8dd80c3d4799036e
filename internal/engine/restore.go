package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/state"
)

// Check returns the reasons why a graph could not take over its checkpoint. It
// changes nothing.
func Check(ctx context.Context, graph *Graph, config Config) error {
	if !isDurable(ctx, config) {
		return nil
	}
	c, err := open(ctx, config)
	if err != nil {
		return err
	}
	if err := graph.checkRisk(c.CheckPersistence(ctx)); err != nil {
		return err
	}
	return c.Check(ctx, config.Shard, graph.claims())
}

func open(ctx context.Context, config Config) (*checkpoint.Checkpoint, error) {
	c, err := checkpoint.Open(ctx, config.Store, config.Name, config.Log)
	if err != nil {
		return nil, fmt.Errorf("opening the checkpoint: %w", err)
	}
	return c, nil
}

// restore loads the checkpoint, if there is one, and claims the sinks. It returns
// each batch that may have been output and was not committed.
func (r *run) restore(ctx context.Context) (unfinished []checkpoint.Intent, err error) {
	manifest := checkpoint.Manifest{Identity: checkpoint.RandomID(), Run: checkpoint.RandomID()}
	if r.checkpoint != nil {
		manifest = r.checkpoint.Manifest()
	}
	r.logStart(&manifest)
	r.resumed = manifest.Last.ID > 0
	r.series, r.id, r.schedule.run, r.schedule.last = manifest.Identity, manifest.Run, manifest.Run, manifest.Last
	if unfinished, err = r.claimLedgers(ctx, &manifest); err != nil || r.checkpoint == nil {
		return nil, err
	}
	if len(unfinished) == 0 && manifest.Intent != nil {
		unfinished = append(unfinished, *manifest.Intent)
	}
	if err := r.checkRepeatable(&manifest, unfinished); err != nil {
		return nil, err
	}
	if r.Shard.Alone() {
		if err := r.checkpoint.KeepStart(ctx, r.History, r.Clock.Now()); err != nil {
			return nil, err
		}
	}
	if err := r.checkpoint.Adopt(ctx, r.graph.claims()); err != nil {
		return nil, err
	}
	return unfinished, r.load(ctx)
}

// checkRepeatable refuses code that cannot repeat the unfinished batches as they were.
func (r *run) checkRepeatable(manifest *checkpoint.Manifest, unfinished []checkpoint.Intent) error {
	const wayOut = "run the earlier code once more and stop it gracefully"
	if len(unfinished) == 0 {
		return nil
	}
	if r.graph.WholeTicks && slices.ContainsFunc(unfinished, func(i checkpoint.Intent) bool { return !i.Stamp.Closes }) {
		return fmt.Errorf("%w: an early batch is unfinished, and a job that joins or unites a window with a plain stream cannot repeat one; "+
			"%s, or give the batch up with `weir intent drop`", checkpoint.ErrIncompatible, wayOut)
	}
	if err := manifest.CheckSpans(r.graph.claims()); err != nil {
		return fmt.Errorf("%w; %s; if that cannot be done, %s", err, wayOut, r.pastIntent())
	}
	return nil
}

// logStart says what the run starts from, so that a checkpoint which is lost or
// mistyped does not go unnoticed.
func (r *run) logStart(manifest *checkpoint.Manifest) {
	switch {
	case len(manifest.Entries) > 0:
		r.Log.Info("resuming from the checkpoint", "batch", manifest.Last.ID)
	case r.durable:
		r.Log.Info("starting a new checkpoint, since the store has none for this job")
	case r.Store != nil && reflect.TypeOf(r.Store) != reflect.TypeOf(state.Memory()):
		r.Log.Warn("starting afresh, with no checkpoint, since the store wraps state.Memory(); a test that needs a checkpoint can wrap state.Fake()")
	default:
		r.Log.Info("starting afresh, with no checkpoint")
	}
}

// resume repeats the unfinished batches, and makes those that fell due meanwhile.
func (r *run) resume(ctx context.Context, unfinished []checkpoint.Intent) error {
	for _, intent := range unfinished {
		if err := r.replay(ctx, intent); err != nil {
			return err
		}
	}
	err := r.closeWindows(ctx, false, r.newReport(checkpoint.Intent{}))
	r.schedule.start(r.Clock.Now())
	for caught := false; err == nil; caught = true {
		switch tick := r.graph.due(r.schedule.last.Closed(), false); {
		case caught && r.stop.Err() != nil:
			return errStopped
		case tick >= r.schedule.open:
			return nil
		default:
			err = r.catchUp(ctx, tick)
		}
	}
	return err
}

func (r *run) load(ctx context.Context) error {
	manifest := r.checkpoint.Manifest()
	r.schedule.last = manifest.Last
	r.loadMarks(&manifest)
	r.measure()
	if err := r.loadState(ctx, &manifest); err != nil {
		return err
	}
	for _, inlet := range r.inlets {
		if err := r.loadInlet(ctx, inlet, manifest.Entries[inlet.Name]); err != nil {
			return fmt.Errorf("restoring %v: %w", inlet.Site, err)
		}
	}
	return nil
}

func (r *run) loadState(ctx context.Context, manifest *checkpoint.Manifest) error {
	if manifest.Last.ID > 0 {
		r.gauge.relax()
	}
	if err := r.checkMemory(restoring, r.leastToRestore(manifest)); err != nil {
		return err
	}
	b := r.Board
	for _, stored := range r.graph.Stored {
		log := manifest.Entries[stored.Name].Log
		b.update(func() { b.restored.of += log.Bytes() })
		if stored.Expect != nil {
			stored.Expect(min(log.Keys, log.Bytes()))
		}
	}
	for _, stored := range r.graph.Stored {
		err := r.checkpoint.Read(ctx, stored.Name, func(frame checkpoint.Frame) error {
			defer b.update(func() { b.restored.bytes += len(frame.Data) })
			return cmp.Or(stored.Restore(frame), r.checkMemory(restoring, 0))
		})
		if err != nil {
			return fmt.Errorf("restoring %v: %w", stored.Site, err)
		}
		if stored.Restored != nil {
			stored.Restored()
		}
	}
	return r.checkMemory(atRest, 0) // or each restart would add a batch to it
}

func (r *run) loadInlet(ctx context.Context, inlet *Inlet, entry *checkpoint.Entry) error {
	inlet.positions, inlet.skips, inlet.checkpoint = entry.Positions, entry.Skips, r.checkpoint
	inlet.changeFronts(func(f *fronts) { f.start(inlet.owned(entry.Positions)) })
	latest := r.intake.journal.latest
	latest[inlet.Name] = entry.Log.Expired
	return r.checkpoint.Read(ctx, inlet.Name, func(frame checkpoint.Frame) error {
		inlet.saved, latest[inlet.Name] = append(inlet.saved, frame), frame.Tag
		return nil
	})
}

// replay runs an intended batch again, from the same input.
func (r *run) replay(ctx context.Context, intent checkpoint.Intent) error {
	r.Log.Info("repeating an unfinished batch", "batch", intent.Stamp.ID)
	r.intake.replaying = true
	r.intake.open(intent.Bounds, time.Time{})
	for _, inlet := range r.inlets {
		if err := r.replayInput(ctx, inlet, intent.Inputs[inlet.Name]); err != nil {
			return fmt.Errorf("repeating batch %d: %w; if it cannot be repeated, %s", intent.Stamp.ID, inlet.failed(err), r.pastIntent())
		}
	}
	round, err := r.sealRound(ctx, true)
	if err != nil {
		return inBatch(intent.Stamp.ID, err)
	}
	r.schedule.last = intent.Stamp
	r.intake.track(func(t *watermark.Tracker) {
		t.Observe(round.seen, r.Clock.Now())
		t.Watermark = intent.Stamp.Watermark
	})
	return r.batch(ctx, round, intent)
}

// pastIntent names the commands that give up a batch which is being repeated.
func (r *run) pastIntent() string {
	if !r.Shard.Alone() {
		return "go back with `weir rewind`, or move the offsets with `weir offsets reset`"
	}
	if r.checkpoint.Manifest().Intent == nil { // only a sink knows of it
		return "have the job ignore that a sink has it, with `weir ledger reset SINK`"
	}
	return checkpoint.PastIntent
}

func (r *run) replayInput(ctx context.Context, inlet *Inlet, input checkpoint.Input) error {
	if latest := r.intake.journal.latest; latest[inlet.Name] < input.Journal {
		inlet.Log.Error("the store has lost records that cannot be read again; sinks have them, but state does not")
		latest[inlet.Name] = input.Journal
	}
	r.intake.rank(inlet.Name, input.Ranges)
	if err := inlet.recall(input.Journal); err != nil {
		return err
	}
	ranges := slices.DeleteFunc(slices.Clone(input.Ranges), func(r checkpoint.Range) bool { return r.Forget })
	if len(ranges) > 0 {
		if err := catch(func() error { return inlet.Replay(ctx, ranges, inlet) }); err != nil {
			return err
		}
	}
	input.Advance(inlet.positions)
	return nil
}
