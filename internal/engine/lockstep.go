package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// The shards of a job make the same batches, in step. The shuffle is their record
// of what those are, so a shard that starts again follows it, not its checkpoint.

// enter takes over a shard's checkpoint, and gets it ready for this code.
func (r *run) enter(ctx context.Context) error {
	c := checkpoint.New(r.Store, r.Shard.Name(r.Name), r.Log)
	r.equip(c)
	waiting, cancel := r.untilStopped(ctx, briefly)
	defer cancel()
	if err := c.Seize(waiting, r.Lease); err != nil {
		return err
	}
	r.hold(ctx, c)
	if err := r.checkPersistence(ctx, c); err != nil {
		return err
	}
	r.Board.enter(Restoring)
	return c.Enter(ctx, r.Name, r.Shard, r.Seat.Graph, r.Seat.Identity, r.graph.claims())
}

// rejoin makes again each batch that an earlier run of the shard voted for. Those
// must include the unfinished ones, which sinks may have.
func (r *run) rejoin(ctx context.Context, unfinished []checkpoint.Intent) error {
	if err := r.openMailbox(ctx); err != nil {
		return err
	}
	for {
		if err := r.closeWindows(ctx, false, r.newReport(checkpoint.Intent{})); err != nil {
			return err
		}
		if !r.mail.Has(r.nextSubject(ballotSlot), r.Shard.Index) {
			break
		}
		if err := r.replayBallot(ctx); err != nil {
			return err
		}
	}
	if n := len(unfinished); n > 0 && unfinished[n-1].Stamp.ID > r.schedule.last.ID {
		return fmt.Errorf("repeating batch %d: %w", unfinished[n-1].Stamp.ID, shuffle.ErrLost)
	}
	r.schedule.start(r.Clock.Now())
	return nil
}

func (r *run) openMailbox(ctx context.Context) error {
	m := r.checkpoint.Manifest()
	r.schedule.run = m.Sharding.Generation // in which an id has only ever one batch
	r.mail = shuffle.NewMailbox(r.Seat, m.Sharding.Generation+m.Sharding.Graph, m.Last.ID, m.Sharding.Inbox)
	r.background.Go(func() { r.abandon(r.collect(ctx)) })
	r.background.Go(func() { r.abandon(r.trim(ctx, &m)) })
	waiting, cancel := r.untilStopped(ctx, briefly)
	defer cancel()
	return r.post(ctx, waiting, func() error { return r.mail.Greet(waiting) })
}

func (r *run) replayBallot(ctx context.Context) error {
	letter, err := r.mail.Receive(ctx, r.nextSubject(ballotSlot), r.Shard.Index)
	if err != nil {
		return err
	}
	v, err := r.agree(ctx, ballotCodec.Read(&codec.Reader{Bytes: letter})) // the poll reports a damaged one
	if err != nil {
		return err
	}
	return r.replay(ctx, r.intent(v))
}

// vote returns every shard's ballot. It is also when shards take savepoints, so
// that those are all of one batch.
func (r *run) vote(ctx context.Context, own ballot) ([]ballot, error) {
	if !r.Shard.Alone() && r.Shard.Leads() {
		if err := r.keepIfDue(ctx); err != nil {
			return nil, err
		}
		own.Savepoints = r.checkpoint.Savepoints()
	}
	short := own
	short.Inputs = nil
	ballots, err := r.poll(ctx, ballotSlot, ballotCodec, own, short)
	if err == nil && !r.Shard.Leads() {
		err = r.checkpoint.Mirror(ctx, ballots[0].Savepoints)
	}
	return ballots, err
}

func (r *run) keepIfDue(ctx context.Context) error {
	if r.mail.Has(r.nextSubject(ballotSlot), r.Shard.Index) { // it is too late to tell the others
		return nil
	}
	return r.checkpoint.KeepIfDue(ctx, r.History, r.Clock.Now())
}

// lockstep is a shard's loop. It also seals when another shard has, and it ends
// when the sources of all have. A stop leaves the input that it has not voted for
// to the next run.
func (r *run) lockstep(ctx context.Context, ended <-chan error) (err error) {
	if r.Shard.Leads() {
		err = r.checkpoint.KeepStart(ctx, r.History, r.Clock.Now())
	}
	for first := true; err == nil && !r.finished; first = false {
		r.Seat.Rested.Store(r.schedule.last.ID)
		if err = r.awaitSeal(ctx, ended); r.stop.Err() != nil {
			err = errStopped
		} else if err == nil {
			err = r.seal(ctx, false)
		}
		if first && r.finished { // the others' ballots may be left from an earlier pass
			filling, _ := r.intake.current()
			filling.signalReady()
			r.finished = false
		}
	}
	if r.finished && err == nil {
		r.Seat.Rested.Store(r.schedule.last.ID)
	} else if errors.Is(err, errStopped) && !r.mail.Has(r.nextSubject(ballotSlot), r.Shard.Index) {
		r.giveNotice(ctx)
	}
	r.finishAcknowledgers()
	return err
}

func (r *run) awaitSeal(ctx context.Context, ended <-chan error) error {
	filling, _ := r.intake.current()
	about := r.nextSubject(ballotSlot)
	r.background.Go(func() {
		if r.mail.AwaitAny(ctx, about) == nil {
			filling.signalReady()
		}
	})
	select {
	case <-r.Clock.At(r.schedule.deadline):
	case <-filling.ready:
	case <-r.stop.Done():
	case name := <-r.requests:
		return r.checkpoint.Grant(ctx, name, r.Clock.Now())
	case err := <-ended:
		r.drained = true
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
