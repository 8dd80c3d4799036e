package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// batch intends, finishes, emits and commits a batch whose input is settled.
func (r *run) batch(ctx context.Context, round *round, intent checkpoint.Intent, flush bool) error {
	step := &Step{
		Intent: intent, Series: r.series, Flush: flush, Lanes: round.lanes,
		log: r.Log, checkpoint: r.checkpoint, changes: map[string]checkpoint.Change{}, stage: len(r.inlets),
	}
	report := Report{ID: intent.Stamp.ID, Time: time.Unix(0, intent.Stamp.Time), Early: !intent.Stamp.Closes}
	if err := r.runStep(ctx, step, &report); err != nil {
		return inBatch(intent.Stamp, err)
	}
	r.batches++
	for _, a := range r.acknowledgers {
		a.note(intent.Inputs[a.inlet.Name])
	}
	report.Rejected = int(r.intake.rejected.Swap(0))
	for _, lane := range round.lanes {
		report.Records, lane.Records = report.Records+lane.Records, 0
	}
	return catch(func() error { r.Report(report); return nil })
}

func (r *run) runStep(ctx context.Context, step *Step, report *Report) error {
	if err := timed(&report.Commit, func() error { return r.intend(ctx, step) }); err != nil {
		return err
	}
	err := r.whileKeepingJournal(ctx, func(ctx context.Context) error {
		step.Context = ctx
		if err := timed(&report.Finish, func() error { return step.finish(r.graph.Barriers) }); err != nil {
			return step.locate(err)
		}
		return timed(&report.Emit, func() error { return r.emit(step) })
	})
	if err != nil {
		return err
	}
	return timed(&report.Commit, func() error { return r.commit(ctx, step) })
}

func (r *run) intend(ctx context.Context, step *Step) error {
	if r.checkpoint == nil {
		return nil
	}
	if err := r.checkpoint.KeepIfDue(ctx, r.History, r.Clock.Now()); err != nil {
		return err
	}
	return r.withUnsaved(ctx, func(unsaved map[string]checkpoint.Change) error {
		return r.checkpoint.Intend(ctx, step.Intent, unsaved)
	})
}

func (r *run) emit(step *Step) (err error) {
	for _, sink := range r.graph.Sinks {
		step.site = sink.Site
		if write, l := sink.Take(step), r.ledgers[sink]; l != nil {
			err = l.deliver(step, write)
		} else if write != nil {
			err = step.Retry(step.Context, "writing a batch", func() error { return write(step.Context, LedgerSwap{}) })
		}
		if err != nil {
			return step.locate(fmt.Errorf("%v: %w", sink.Site, err))
		}
	}
	return nil
}

func (r *run) commit(ctx context.Context, step *Step) error {
	if r.checkpoint == nil {
		return nil
	}
	for _, inlet := range r.inlets {
		if taken := step.Inputs[inlet.Name].Journal; taken != 0 {
			step.changes[inlet.Name] = checkpoint.Change{Expired: taken}
		}
	}
	return r.checkpoint.Commit(ctx, step.changes)
}

func timed(total *time.Duration, f func() error) error {
	start := time.Now()
	defer func() { *total += time.Since(start) }()
	return f()
}

func inBatch(stamp checkpoint.Stamp, err error) error {
	return fmt.Errorf("batch %d: %w", stamp.ID, err)
}
