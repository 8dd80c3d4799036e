package engine

import (
	"context"
	"errors"
	"time"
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
	flush := failure == nil && r.checkpoint == nil && (r.graph.hasWindows() || r.hasEventTime())
	if hasInput || flush || failure == nil && (r.batches == 0 || r.hasEventTime()) {
		if err := r.seal(ctx, flush); err != nil {
			return errors.Join(failure, err)
		}
	}
	tick, open := r.graph.due(r.schedule.last.Closed(), false)
	if !open {
		tick, open = r.graph.due(r.schedule.last.Fired, true)
	}
	if open && r.checkpoint != nil {
		r.Log.Info("open windows stay in the checkpoint for the next run", "due", time.Unix(0, tick))
	}
	for _, a := range r.acknowledgers {
		a.finish()
	}
	return failure
}

// seal makes a batch of the round that is filling.
func (r *run) seal(ctx context.Context, flush bool) error {
	now := r.Clock.Now()
	tick, passed := r.schedule.tickAt(now)
	wait := max(now.Sub(r.schedule.deadline), 0)
	r.Board.update(func() { r.Board.late = wait > max(r.Interval, time.Second) })
	r.intake.shut() // what comes during a catch-up belongs to a later tick
	if err := r.catchUp(ctx, nil, tick); err != nil {
		return err
	}
	round, err := r.intake.seal()
	intent := r.schedule.next(tick, passed || r.graph.WholeTicks)
	if err != nil {
		return inBatch(intent.Stamp, err)
	}
	r.schedule.advance(now)
	r.warnIfAhead(now)
	intent.Inputs = round.taken()
	r.settleTime(round, &intent, flush)
	report := r.newReport(intent)
	report.Wait = wait
	if err := r.step(ctx, round, intent, flush, report); err != nil {
		return err
	}
	if err := r.closeWindows(ctx, flush, report); err != nil {
		return err
	}
	return r.tell(report)
}

// catchUp makes a batch, with no input, of each missed tick before the given
// one at which a window is due. It gives up if stop is closed.
func (r *run) catchUp(ctx context.Context, stop <-chan struct{}, before int64) error {
	for {
		tick, ok := r.graph.due(r.schedule.last.Closed(), false)
		if !ok || tick >= before {
			return nil
		}
		intent := r.schedule.next(tick, true)
		intent.CatchUp = true
		if err := r.batch(ctx, r.intake.spare(), intent); err != nil {
			return err
		}
		select {
		case <-stop:
			return errStopped
		default:
		}
	}
}

func (r *run) warnIfAhead(now time.Time) {
	lead := r.schedule.lead(now)
	if lead > 0 && !r.warnedAhead {
		r.Log.Warn("batch times are ahead of the clock, which has gone back, or the interval has been shortened; "+
			"to bring them back, stop the job and run `weir clock reset`", "by", lead)
	}
	r.warnedAhead = lead > 0
}
