package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// loop makes a batch at each tick, and whenever a round is full, until the
// sources have ended.
func (r *run) loop(ctx context.Context, ended <-chan error) error {
	for {
		filling, _ := r.intake.current()
		select {
		case <-r.Clock.At(r.schedule.deadline):
		case <-filling.ready:
		case err := <-ended:
			return r.end(ctx, err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := r.seal(ctx, false); err != nil {
			return err
		}
	}
}

// end commits what the sources emitted before they ended or one of them failed.
func (r *run) end(ctx context.Context, failure error) error {
	_, hasInput := r.intake.current()
	flush := failure == nil && r.checkpoint == nil && r.graph.hasWindows()
	if hasInput || flush || failure == nil && r.batches == 0 {
		if err := r.seal(ctx, flush); err != nil {
			return errors.Join(failure, err)
		}
	}
	if tick, open := r.graph.due(r.schedule.closed()); open && r.checkpoint != nil {
		r.Log.Info("open windows stay in the checkpoint for the next run", "due", time.Unix(0, tick))
	}
	return failure
}

// seal makes a batch of the round that is filling.
func (r *run) seal(ctx context.Context, flush bool) error {
	now := r.Clock.Now()
	tick, passed := r.schedule.tickAt(now)
	if err := r.catchUp(ctx, tick); err != nil {
		return err
	}
	stamp := r.schedule.next(tick, passed || r.graph.WholeTicks)
	round, err := r.intake.seal()
	if err != nil {
		return inBatch(stamp, r.keepUnsaved(ctx, err))
	}
	r.schedule.advance(stamp, now)
	return r.intend(ctx, round, stamp, flush)
}

// catchUp makes a batch, with no input, of each missed tick before the given
// one at which a window is due.
func (r *run) catchUp(ctx context.Context, before int64) error {
	for {
		tick, ok := r.graph.due(r.schedule.closed())
		if !ok || tick >= before {
			return nil
		}
		r.schedule.last = r.schedule.next(tick, true)
		if err := r.intend(ctx, r.intake.spare(), r.schedule.last, false); err != nil {
			return err
		}
	}
}

// intend stores what a batch depends on, and then runs it.
func (r *run) intend(ctx context.Context, round *round, stamp checkpoint.Stamp, flush bool) error {
	intent := round.intent(stamp)
	if r.checkpoint != nil {
		err := r.withUnsaved(func(unsaved map[string]checkpoint.Change) error {
			return r.checkpoint.Intend(ctx, intent, unsaved)
		})
		if err != nil {
			return inBatch(stamp, err)
		}
	}
	return r.batch(ctx, round, intent, flush)
}

// batch finishes, emits and commits a batch whose input is settled.
func (r *run) batch(ctx context.Context, round *round, intent checkpoint.Intent, flush bool) error {
	step := &Step{
		Intent: intent, Series: r.series, Flush: flush, Lanes: round.lanes, log: r.Log,
		checkpoint: r.checkpoint, changes: map[string]checkpoint.Change{}, stage: len(r.inlets),
	}
	report := Report{ID: intent.Stamp.ID, Time: time.Unix(0, intent.Stamp.Time), Early: !intent.Stamp.Closes}
	err := r.whileKeepingJournal(ctx, func(ctx context.Context) error {
		step.Context = ctx
		if err := timed(&report.Finish, func() error { return step.finish(r.graph.Barriers) }); err != nil {
			return err
		}
		return timed(&report.Emit, func() error { return r.emit(ctx, step) })
	})
	if err == nil {
		err = timed(&report.Commit, func() error { return r.commit(ctx, step) })
	}
	if err != nil {
		return inBatch(intent.Stamp, err)
	}
	r.batches++
	report.Rejected = int(r.intake.rejected.Swap(0))
	for _, lane := range round.lanes {
		report.Records, lane.Records = report.Records+lane.Records, 0
	}
	r.Report(report)
	return nil
}

func (r *run) emit(ctx context.Context, step *Step) error {
	for _, sink := range r.graph.Sinks {
		write := sink.Take(step)
		if write == nil {
			continue
		}
		step.site = sink.Site
		if err := step.Retry(ctx, "writing a batch", func() error { return write(ctx) }); err != nil {
			return fmt.Errorf("%v: %w", sink.Site, err)
		}
	}
	return nil
}

func (r *run) commit(ctx context.Context, step *Step) error {
	if r.checkpoint == nil {
		return nil
	}
	for name, input := range step.Inputs {
		if input.Journal != 0 {
			step.changes[name] = checkpoint.Change{Expired: input.Journal}
		}
	}
	return r.checkpoint.Commit(ctx, step.changes)
}

func timed(took *time.Duration, f func() error) error {
	start := time.Now()
	defer func() { *took = time.Since(start) }()
	return f()
}

func inBatch(stamp checkpoint.Stamp, err error) error {
	return fmt.Errorf("batch %d: %w", stamp.ID, err)
}
