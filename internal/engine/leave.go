package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// Shards that stop together should stop between the same two batches, since only
// then can the job be resharded or its pipeline changed. So one that has voted
// waits for the batch, unless it hears that another has left without voting.

// brief is how long a shard that is stopping waits for what is not likely to come.
const brief = time.Second

// A patience waits for as long as a shard that is stopping should.
type patience func(context.Context)

func briefly(ctx context.Context) { _ = retry.Pause(ctx, brief) }

func (r *run) patienceFor(about shuffle.Subject) patience {
	if r.batches == 0 && about.Slot == agendaSlot { // the others may never have started
		return briefly
	}
	return func(parent context.Context) {
		ctx, cancel := context.WithTimeout(parent, r.StopTimeout/2)
		defer cancel()
		if about.Slot >= 0 {
			<-ctx.Done()
		} else if r.mail.AwaitAny(ctx, shuffle.Subject{Batch: about.Batch, Slot: noticeSlot}) == nil {
			briefly(ctx) // as the notice may be an earlier run's
		}
	}
}

// untilStopped returns a context that ends a while after the run is told to stop.
func (r *run) untilStopped(parent context.Context, wait patience) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(r.stop, func() { wait(ctx); cancel(errStopped) })
	return ctx, func() { forget(); cancel(nil) }
}

// giveNotice tells the other shards not to wait for this one's ballot.
func (r *run) giveNotice(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, brief)
	defer cancel()
	_ = r.mail.Send(ctx, r.nextSubject(noticeSlot), r.toAll(nil)) // or else they wait longer
}
