package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// batch makes a batch whose input is settled, and reports on it.
func (r *run) batch(ctx context.Context, round *round, intent checkpoint.Intent) error {
	report := r.newReport(intent)
	if err := r.step(ctx, round, intent, false, report); err != nil {
		return err
	}
	return r.tell(report)
}

func (r *run) tell(report *Report) error {
	for i, inlet := range r.inlets {
		report.Dropped[i] = inlet.dropped.report()
	}
	report.Shuffle, report.Shuffled, r.traffic = r.traffic.time, r.traffic.bytes, traffic{}
	r.measure()
	return cmp.Or(catch(func() error { r.Report(report); return nil }), r.checkMemory(atRest, 0))
}

// step intends, finishes, emits and commits one batch.
func (r *run) step(ctx context.Context, round *round, intent checkpoint.Intent, flush bool, report *Report) error {
	step := &Step{
		Intent: intent, JobInputs: intent.Inputs, Series: r.series, Flush: flush, Lanes: round.lanes,
		run: r, changes: map[string]checkpoint.Change{}, stage: len(r.inlets),
	}
	if r.jobInputs != nil {
		step.JobInputs, r.jobInputs = r.jobInputs, nil
	}
	if err := r.runStep(ctx, step, report); err != nil {
		return inBatch(intent.Stamp.ID, err)
	}
	r.batches++
	for _, inlet := range r.inlets {
		if a := inlet.acknowledger.Load(); a != nil {
			a.note(intent.Inputs[inlet.Name])
		}
		inlet.changeFronts(func(f *fronts) { f.commit(intent.Inputs[inlet.Name]) })
	}
	for _, f := range step.afterCommit {
		f()
	}
	r.tally(step, report)
	return nil
}

// A shard's ballot has already fixed its input, so it stores its intent only when
// sinks are about to get the batch.
func (r *run) runStep(ctx context.Context, step *Step, report *Report) error {
	intend := func(now bool) error {
		if !now || r.checkpoint == nil {
			return nil
		}
		return timed(&report.Commit, func() error { return r.intend(ctx, step) })
	}
	if err := intend(r.Shard.Alone()); err != nil {
		return err
	}
	err := r.whileKeepingJournal(ctx, func(ctx context.Context) error {
		step.Context = ctx
		if err := timed(&report.Finish, func() error { return step.finish(r.graph.Barriers) }); err != nil {
			return step.locate(err)
		}
		if err := intend(!r.Shard.Alone()); err != nil {
			return err
		}
		return timed(&report.Emit, func() error { return r.emit(step) })
	})
	if err != nil {
		return err
	}
	return timed(&report.Commit, func() error { return r.commit(ctx, step) })
}

func (r *run) intend(ctx context.Context, step *Step) error {
	if r.Shard.Alone() {
		if err := r.checkpoint.KeepIfDue(ctx, r.History, r.Clock.Now()); err != nil {
			return err
		}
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
			err = deliverPlain(step, write)
		}
		if err != nil {
			return step.locateWrite(sink.failed(err))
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
	r.saveMarks(step)
	var inbox checkpoint.Position
	if r.mail != nil {
		inbox = r.mail.Close(step.Stamp.ID)
	}
	err := r.checkpoint.Commit(ctx, step.changes, inbox)
	if err == nil {
		r.mailRead.Store(inbox.Offset)
	}
	return err
}

func timed(total *time.Duration, f func() error) error {
	start := time.Now()
	defer func() { *total += time.Since(start) }()
	return f()
}

func inBatch(id int64, err error) error { return fmt.Errorf("batch %d: %w", id, err) }
