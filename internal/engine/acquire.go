package engine

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/checkpoint"
)

// errStopped ends a run that was stopped with nothing left to commit.
var errStopped = errors.New("stopped")

// acquire takes over the checkpoint, once no other run holds it.
func (r *run) acquire(ctx context.Context) error {
	c, err := open(ctx, r.Config)
	if err != nil {
		return err
	}
	if err := r.checkPersistence(ctx, c); err != nil {
		return err
	}
	r.equip(c)
	if c.Manifest().Lease > 0 {
		r.Board.enter(Standby)
	}
	if err := c.Acquire(ctx, r.stop, r.graph.claims(), r.Lease); r.stop.Err() != nil && errors.Is(err, context.Cause(r.stop)) {
		return errStopped
	} else if err != nil {
		return err
	}
	r.hold(ctx, c)
	return nil
}

func (r *run) equip(c *checkpoint.Checkpoint) {
	c.SinkIsBehind = r.sinkIsBehind
	c.Watch = func(attempt func() error, retry func(func() error) error) error {
		return r.Board.watch("the checkpoint store", attempt, retry)
	}
}

// hold keeps a checkpoint's lease until the run ends.
func (r *run) hold(ctx context.Context, c *checkpoint.Checkpoint) {
	if r.checkpoint = c; r.Lease == 0 {
		return
	}
	r.background.Go(func() { r.abandon(c.Renew(ctx, r.Lease)) }) // it returns only if ctx ends or the lease is lost
	if r.Shard.Leads() {
		r.background.Go(func() { r.abandon(r.serve(ctx)) })
	}
}

// serve takes the savepoints that others ask for, until ctx ends or one fails. A
// shard takes them between batches.
func (r *run) serve(ctx context.Context) error {
	for {
		name, err := r.checkpoint.AwaitRequest(ctx, r.Lease)
		if err == nil && r.Shard.Alone() {
			err = r.checkpoint.Grant(ctx, name, r.Clock.Now())
		} else if err == nil {
			select {
			case r.requests <- name:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return err
		}
	}
}
