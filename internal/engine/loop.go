package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// loop makes a batch at each tick, and whenever a round is full, until the
// sources have ended. Their end goes before a tick that is also due.
func (r *run) loop(ctx context.Context, ended <-chan error) error {
	for len(ended) == 0 {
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
	return r.end(ctx, <-ended)
}

// end commits what the sources emitted before they ended or one of them failed.
func (r *run) end(ctx context.Context, failure error) error {
	_, hasInput := r.intake.current()
	flush := failure == nil && r.checkpoint == nil && (r.graph.hasWindows() || r.hasEventTime())
	if hasInput || r.hasUnproven() || flush || failure == nil && (r.batches == 0 || r.hasEventTime()) {
		if err := r.seal(ctx, flush); err != nil {
			return errors.Join(failure, err)
		}
	}
	if due := min(r.graph.due(r.schedule.last.Closed(), false), r.graph.due(r.schedule.last.Fired, true)); due != Never && r.checkpoint != nil {
		r.Log.Info("open windows stay in the checkpoint for the next run", "due", time.Unix(0, due))
	}
	r.finishAcknowledgers()
	return failure
}

// seal makes a batch of the round that is filling.
func (r *run) seal(ctx context.Context, flush bool) error {
	now := r.Clock.Now()
	wait := max(now.Sub(r.schedule.deadline), 0)
	r.Board.update(func() { r.Board.late = wait > max(r.Interval, time.Second) })
	round, err := r.sealRound(ctx, false)
	if err != nil {
		return inBatch(r.schedule.last.ID+1, err)
	}
	if !r.Shard.Alone() && r.stop.Err() != nil {
		return errStopped
	}
	own := r.propose(round, now)
	if flush {
		r.intake.track(func(t *watermark.Tracker) { own.Time = t.Flush() })
	}
	v, err := r.agree(ctx, own)
	if err != nil {
		return err
	}
	if v.Run != r.id {
		return fmt.Errorf("%w: its ballot came first", checkpoint.ErrDeposed)
	}
	intent := r.intent(v)
	r.finished, now = v.Drained, r.Clock.Now() // agreeing may have taken long
	r.schedule.advance(now)
	r.warnIfAhead(now)
	r.openRound()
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

// sealRound returns the round that was filling once its blocks have run, which a
// decoder that waits for a service may hold up. Other sources go on meanwhile.
func (r *run) sealRound(ctx context.Context, repeated bool) (round *round, err error) {
	seal := func(ctx context.Context) (err error) {
		round, err = r.intake.seal(ctx)
		return err
	}
	if len(r.inlets) > 1 {
		err = r.whileKeepingJournal(ctx, seal)
	} else {
		err = seal(ctx)
	}
	if err != nil {
		return nil, err
	}
	return round, r.screenInputs(round, repeated)
}

// catchUp makes a batch, with no input, of a missed tick at which a window is due.
func (r *run) catchUp(ctx context.Context, tick int64) error {
	intent := r.schedule.next(tick, true)
	intent.CatchUp = true
	if err := r.batch(ctx, r.intake.spare(), intent); err != nil {
		return err
	}
	return r.closeWindows(ctx, false, r.newReport(intent))
}

func (r *run) warnIfAhead(now time.Time) {
	lead := r.schedule.lead(now)
	if lead > 0 && !r.warnedAhead {
		r.Log.Warn("batch times are ahead of the clock, which has gone back, or the interval has been shortened; "+
			"to bring them back, stop the job and run `weir clock reset`", "by", lead)
	}
	r.warnedAhead = lead > 0
}
