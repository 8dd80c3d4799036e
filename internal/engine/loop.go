package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
)

// loop reads the sources, and makes a batch at each tick and whenever a round is
// full, until the peers say that the run is over.
func (r *Runner) loop(ctx context.Context) error {
	ended := make(chan error, 1)
	r.background.Go(func() { ended <- r.intake.Read(r.Stop) })
	for {
		next, err := r.peers.Await(ctx, Triggers{r.Clock.At(r.schedule.deadline), r.intake.Filling().Ready, ended})
		if next == Drain {
			return r.drain(ctx, err)
		}
		if next == Seal {
			err = r.nextBatch(ctx, false)
		}
		if next == Leave || err != nil {
			r.peers.Leave(ctx, err)
			return err
		}
	}
}

// nextBatch makes a batch of the round that is filling, and then one of each
// event-time window that this completes. Flush says that no batch will follow, and
// that no checkpoint will keep the windows that are still open.
func (r *Runner) nextBatch(ctx context.Context, flush bool) error {
	now := r.Clock.Now()
	wait := max(now.Sub(r.schedule.deadline), 0)
	r.Observer.Sealing(wait)
	round, err := r.seal(ctx)
	if err != nil {
		return inBatch(r.LastBatch()+1, err)
	}
	agreed, err := r.agree(ctx, r.propose(round, now, flush))
	if err != nil {
		return err
	}
	if agreed.Run != r.id {
		return fmt.Errorf("%w: its proposal came first", checkpoint.ErrDeposed)
	}
	step := r.newStep(r.accept(agreed), round.Lanes, flush)
	step.JobInputs = agreed.JobInputs
	r.openRound()

	report := r.newReport(step.intent)
	report.Wait = wait
	if err := r.process(ctx, step, report); err != nil {
		return err
	}
	if err := r.emitWindows(ctx, flush, report); err != nil {
		return err
	}
	return r.publish(report)
}

// seal returns the round that was filling once its blocks have run. A decoder that
// waits for a service may hold that up, while other sources go on receiving.
func (r *Runner) seal(ctx context.Context) (round *intake.Round, err error) {
	if len(r.Graph.Sources) == 1 {
		return r.intake.Seal(ctx)
	}
	err = r.storage.whileSavingWAL(ctx, func(ctx context.Context) (err error) {
		round, err = r.intake.Seal(ctx)
		return err
	})
	return round, err
}

// propose returns the batch that this process would make of a round sealed at now.
func (r *Runner) propose(round *intake.Round, now time.Time, flush bool) Proposal {
	p := Proposal{Run: r.id, Inputs: round.Inputs(), Backlog: round.Backlog}
	p.Tick, p.Closes = r.schedule.tickAt(now)
	p.Closes = p.Closes || r.Graph.WholeTicks
	r.eventTime.propose(&p, now, flush)
	return p
}

// agree settles the batch for a proposal's input. Each missed tick at which a
// window is due gets a batch of its own first.
func (r *Runner) agree(ctx context.Context, own Proposal) (Agreement, error) {
	for {
		own.Due = r.Graph.nextTickDue(r.schedule.last)
		agreed, err := r.peers.Agree(ctx, own)
		if err != nil || agreed.Due >= agreed.Tick {
			return agreed, err
		}
		if err := r.catchUp(ctx, agreed.Due); err != nil {
			return agreed, err
		}
	}
}

// accept moves the watermark and the schedule to an agreed batch, and returns it.
func (r *Runner) accept(agreed Agreement) checkpoint.Intent {
	r.schedule.last.Watermark = r.eventTime.advance(agreed)
	intent := r.schedule.next(agreed.Tick, agreed.Closes)
	intent.Inputs, intent.Backlog = agreed.Inputs, agreed.Backlog
	intent.Bounds, intent.Newest, intent.Furthest = agreed.Bounds, agreed.Newest, agreed.Time.Furthest
	return intent
}

// openRound lets the next round fill, now that the batch before it is settled.
func (r *Runner) openRound() {
	now := r.Clock.Now()
	r.schedule.advance(now)
	if lead, isNew := r.schedule.checkLead(now); isNew {
		r.Log.Warn("batch times are ahead of the clock, which has gone back, or the interval has been shortened; "+
			"to bring them back, stop the job and run `weir clock reset`", "by", lead)
	}
	r.intake.SetBudget(r.budget(), r.states.keysInBatch())
	r.intake.Open(r.eventTime.open(now))
}

// process takes a batch whose input is settled through its stages, its sinks and
// its commit.
func (r *Runner) process(ctx context.Context, step *Step, report *Report) error {
	err := timed(&report.Commit, func() error { return r.peers.FixInput(ctx, step.intent) })
	if err == nil {
		err = r.storage.whileSavingWAL(ctx, func(ctx context.Context) error { return r.output(ctx, step, report) })
	}
	if err == nil {
		err = timed(&report.Commit, func() error { return r.storage.commit(ctx, step, r.peers.ReleaseInbox(step.ID)) })
	}
	if err != nil {
		return inBatch(step.ID, err)
	}
	r.batches++
	r.states.measure()
	r.intake.Commit(step.Inputs)
	for _, f := range step.afterCommit {
		f()
	}
	report.add(step)
	return nil
}

// output finishes the stages and writes to the sinks. No sink may get a batch
// until its intent is stored.
func (r *Runner) output(ctx context.Context, step *Step, report *Report) error {
	step.Context = ctx
	if err := timed(&report.Finish, func() error { return step.finish(r.Graph.Stages) }); err != nil {
		return step.locate(err)
	}
	if err := timed(&report.Commit, func() error { return r.storage.intend(ctx, step.intent) }); err != nil {
		return err
	}
	return timed(&report.Emit, func() error { return r.sinks.emit(step) })
}

// catchUp makes a batch, with no input, of a missed tick at which a window is due.
func (r *Runner) catchUp(ctx context.Context, tick int64) error {
	intent := r.schedule.next(tick, true)
	intent.CatchUp = true
	if err := r.processAndPublish(ctx, r.newStep(intent, r.intake.SpareLanes(), false)); err != nil {
		return err
	}
	return r.EmitWindows(ctx)
}

// emitWindows makes a batch, with no input, of each event-time window that is
// complete, earliest first. At a tick it then gives the early updates that are owed.
func (r *Runner) emitWindows(ctx context.Context, flush bool, report *Report) error {
	for len(r.Graph.Assigners) > 0 {
		if errors.Is(context.Cause(r.overdue), ErrStopped) && r.storage.isDurable() {
			return ErrStopped
		}
		pending, err := r.peers.AgreeOnWindows(ctx, r.Graph.pendingWindows(r.schedule.last, r.budget()))
		if err != nil {
			return err
		}
		end, updating := pending.next(r.Graph.States, r.schedule.last.Watermark, flush)
		if end == Never {
			r.eventTime.crowded.Store(pending.Crowded)
			break
		}
		report.Windows++
		if err := r.process(ctx, r.newStep(r.schedule.nextWindow(end, updating), r.intake.SpareLanes(), false), report); err != nil {
			return err
		}
	}
	return nil
}

// drain commits what the sources emitted before they ended, or before one of them
// failed, and returns that failure.
func (r *Runner) drain(ctx context.Context, failure error) error {
	flush := failure == nil && !r.storage.isDurable() && r.Graph.holdsResults()
	// Even a run with no input makes one batch, and on event time the end of the
	// input may move the watermark.
	owesBatch := failure == nil && (r.batches == 0 || len(r.Graph.Assigners) > 0)
	if flush || owesBatch || r.intake.Filling().HasInput || r.intake.HasUnproven() {
		if err := r.nextBatch(ctx, flush); err != nil {
			return errors.Join(failure, err)
		}
	}
	last := r.schedule.last
	if due := min(r.Graph.nextTickDue(last), r.Graph.nextWindowDue(last)); due != Never && r.storage.isDurable() {
		r.Log.Info("open windows stay in the checkpoint for the next run", "due", time.Unix(0, due))
	}
	r.FinishAcknowledging()
	return failure
}
