package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// start takes over the checkpoint, if there is one, claims the sinks, loads the
// state, and repeats each batch that may have been output but was not committed.
func (r *Runner) start(ctx context.Context) error {
	manifest, err := r.storage.open(ctx)
	if err != nil {
		return err
	}
	r.Observer.Entered(Restoring)
	r.series, r.id = manifest.Identity, manifest.Run
	r.schedule.run, r.schedule.last = manifest.Run, manifest.Last
	ahead, err := r.sinks.claim(ctx, &manifest)
	if err != nil {
		return err
	}
	unfinished, err := r.storage.load(ctx, ahead)
	if err != nil {
		return err
	}
	if err := r.peers.Recover(ctx, unfinished); err != nil {
		return err
	}
	if r.LastBatch() > 0 {
		r.intake.ExpectBacklog()
	}
	r.intake.SetBudget(r.budget(), r.states.keysInBatch())
	r.intake.Open(r.eventTime.open(r.Clock.Now()))
	r.Observer.Entered(Running)
	return nil
}

// LastBatch returns the id of the latest batch that has been settled.
func (r *Runner) LastBatch() int64 { return r.schedule.last.ID }

// FinishAcknowledging tells the sources once more what is committed, and waits for that.
func (r *Runner) FinishAcknowledging() { r.intake.FinishAcknowledging() }

// StampAs makes later batches carry a name in place of the run's id. Shards use their
// generation, so that a batch has the same stamp whichever run makes it.
func (r *Runner) StampAs(name string) { r.schedule.run = name }

// OpenTick starts the schedule at the coming tick.
func (r *Runner) OpenTick() { r.schedule.start(r.Clock.Now()) }

// EmitWindows makes the batches of the event-time windows that are complete. No
// report counts them.
func (r *Runner) EmitWindows(ctx context.Context) error {
	return r.emitWindows(ctx, false, r.newReport(checkpoint.Intent{}))
}

// RepeatProposal agrees on and makes the batch that an earlier run proposed.
func (r *Runner) RepeatProposal(ctx context.Context, own Proposal) error {
	agreed, err := r.agree(ctx, own)
	if err != nil {
		return err
	}
	return r.repeat(ctx, r.accept(agreed), agreed.JobInputs)
}

// repeat makes a batch again, from the same input.
func (r *Runner) repeat(ctx context.Context, intent checkpoint.Intent, jobInputs map[string]checkpoint.Input) error {
	id := intent.Stamp.ID
	r.Log.Info("repeating an unfinished batch", "batch", id)
	r.eventTime.setBounds(intent.Bounds)
	r.intake.Open(time.Time{})
	if err := r.intake.Replay(ctx, intent.Inputs); err != nil {
		return fmt.Errorf("repeating batch %d: %w; if it cannot be repeated, %s", id, err, r.storage.howToGiveUp())
	}
	round, err := r.seal(ctx)
	if err != nil {
		return inBatch(id, err)
	}
	r.schedule.last = intent.Stamp
	r.eventTime.repeated(intent.Stamp.Watermark, r.Clock.Now())
	step := r.newStep(intent, round.Lanes, false)
	step.JobInputs = jobInputs
	return r.processAndPublish(ctx, step)
}
