package lockstep

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// Shards that stop together should stop between the same two batches, since only
// then can the job be resharded or its pipeline changed. So a shard that has proposed
// a batch waits for it, unless it hears that another has left without proposing.

// brief is how long a shard that is stopping waits for what is not likely to come.
const brief = time.Second

func briefly(ctx context.Context) { _ = retry.Pause(ctx, brief) }

// patienceFor returns a function that waits for as long as a shard that is stopping
// should wait for messages on a subject.
func (p *peers) patienceFor(about shuffle.Subject) func(context.Context) {
	if !p.hasBatch && about.Slot == windowsSlot { // The others may never have started.
		return briefly
	}
	return func(parent context.Context) {
		ctx, cancel := context.WithTimeout(parent, p.run.StopTimeout/2)
		defer cancel()
		if about.Slot >= 0 {
			<-ctx.Done()
		} else if p.inbox.AwaitAny(ctx, shuffle.Subject{Batch: about.Batch, Slot: leavingSlot}) == nil {
			briefly(ctx) // The message may be from an earlier run of that shard.
		}
	}
}

// Leave tells the other shards not to wait for this one's proposal, if it is stopping.
func (p *peers) Leave(ctx context.Context, cause error) {
	defer p.run.FinishAcknowledging()
	if !errors.Is(cause, engine.ErrStopped) || p.hasProposed() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, brief)
	defer cancel()
	_ = p.inbox.Send(ctx, p.next(leavingSlot), p.toAll(nil)) // If this fails, they only wait longer.
}
