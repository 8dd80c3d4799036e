package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// restore takes over the checkpoint, loads it, and finishes the batch that the
// last run left unfinished.
func (r *run) restore(ctx context.Context) (err error) {
	if r.checkpoint, err = checkpoint.Open(ctx, r.Store, r.Name, r.Log); err != nil {
		return fmt.Errorf("opening the checkpoint: %w", err)
	}
	if err := r.checkpoint.Acquire(ctx, r.graph.claims(), 0); err != nil {
		return err
	}
	manifest := r.checkpoint.Manifest()
	r.schedule.last, r.series = manifest.Last, manifest.Identity
	for _, stored := range r.graph.Stored {
		if err := r.checkpoint.Read(ctx, stored.Name, stored.Restore); err != nil {
			return fmt.Errorf("restoring %v: %w", stored.Site, err)
		}
	}
	for _, inlet := range r.inlets {
		if err := r.restoreInlet(ctx, inlet, manifest.Entries[inlet.Name]); err != nil {
			return fmt.Errorf("restoring %v: %w", inlet.Site, err)
		}
	}
	if manifest.Last.ID > 0 {
		r.Log.Info("resuming from the checkpoint", "batch", manifest.Last.ID)
	}
	if manifest.Intent == nil {
		return nil
	}
	return r.replay(ctx, *manifest.Intent)
}

func (r *run) restoreInlet(ctx context.Context, inlet *Inlet, entry *checkpoint.Entry) error {
	inlet.Positions = entry.Positions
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
	for _, inlet := range r.inlets {
		if err := r.replayInput(ctx, inlet, intent.Inputs[inlet.Name]); err != nil {
			return fmt.Errorf("repeating batch %d: %v: %w", intent.Stamp.ID, inlet.Site, err)
		}
	}
	round, err := r.intake.seal()
	if err != nil {
		return inBatch(intent.Stamp, err)
	}
	r.schedule.last = intent.Stamp
	return r.batch(ctx, round, intent, false)
}

func (r *run) replayInput(ctx context.Context, inlet *Inlet, input checkpoint.Input) error {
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
	input.Advance(inlet.Positions)
	return nil
}
