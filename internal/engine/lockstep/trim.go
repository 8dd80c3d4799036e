package lockstep

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// messageLife is how long messages outlive their batch, for the sake of a store that
// loses its latest commits.
const messageLife = time.Minute

// trim deletes old messages until ctx ends or the checkpoint is lost. It starts with
// those of earlier runs, or a job whose runs are all short would keep them for ever.
func (p *peers) trim(ctx context.Context, start *checkpoint.Manifest) error {
	clock := p.run.Clock
	before, since := start.Sharding.Inbox.Offset, time.Unix(0, min(start.Last.Time, clock.Now().UnixNano()))
	for {
		select {
		case <-clock.At(since.Add(messageLife)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := p.trimBefore(ctx, before); err != nil {
			return err
		}
		before, since = p.checkpoint.Manifest().Sharding.Inbox.Offset, clock.Now()
		if before == start.Sharding.Inbox.Offset { // That has just been trimmed.
			before = 0
		}
	}
}

// trimBefore first confirms that the store still has the commit that passed offset.
func (p *peers) trimBefore(ctx context.Context, offset int64) error {
	if offset == 0 {
		return nil
	}
	if err := p.checkpoint.Confirm(ctx); err != nil {
		return err
	}
	if err := p.log.Trim(ctx, offset); err != nil && ctx.Err() == nil {
		p.run.Log.Warn("deleting old shuffle records failed, so the topic grows", "error", err)
	}
	return nil
}
