package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// mailLife is how long letters outlive their batch, for the sake of a store that
// loses its latest commits.
const mailLife = time.Minute

// trim lets go of old letters until ctx ends or the checkpoint is lost. It starts
// with an earlier run's, or a job whose runs are all short would keep them for ever.
func (r *run) trim(ctx context.Context, start *checkpoint.Manifest) error {
	before, since := start.Sharding.Inbox.Offset, time.Unix(0, min(start.Last.Time, r.Clock.Now().UnixNano()))
	for ; ; before, since = r.mailRead.Load(), r.Clock.Now() {
		select {
		case <-r.Clock.At(since.Add(mailLife)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if before == 0 {
			continue
		}
		if err := r.checkpoint.Confirm(ctx); err != nil { // that the store still has that commit
			return err
		}
		if err := r.Seat.Log.Trim(ctx, before); err != nil && ctx.Err() == nil {
			r.Log.Warn("deleting old shuffle records failed, so the topic grows", "error", err)
		}
	}
}
