package engine

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
)

// Alone is the topology of a job that is one process.
type Alone struct{}

// Shard implements [Topology].
func (Alone) Shard() shard.Shard { return shard.Shard{} }

// SetSignature implements [Topology].
func (Alone) SetSignature(string) {}

// Join implements [Topology].
func (Alone) Join(r *Runner) Peers { return alone{r} }

// alone agrees to whatever it proposes. The intent in the checkpoint is its only
// record of a batch.
type alone struct{ *Runner }

// Acquire stands by until no other run holds the checkpoint.
func (a alone) Acquire(ctx context.Context, d *Checkpointer) error {
	c, err := openCheckpoint(ctx, a.Config)
	if err != nil {
		return err
	}
	if err := d.CheckPersistence(ctx, c); err != nil {
		return err
	}
	d.Connect(c)
	if c.Manifest().Lease > 0 {
		a.Observer.Entered(Standby)
	}
	if err := c.Acquire(ctx, a.Stop, a.Graph.Claims(), a.Lease); err != nil {
		if a.Stop.Err() != nil && errors.Is(err, context.Cause(a.Stop)) {
			return ErrStopped
		}
		return err
	}
	d.Hold(ctx, c)
	d.takesSavepoints = true
	d.ServeRequests(ctx, func(name string) error { return c.Grant(ctx, name, a.Clock.Now()) })
	return nil
}

// Recover also makes the batches of the windows that fell due while the job was down.
func (a alone) Recover(ctx context.Context, unfinished []checkpoint.Intent) error {
	for _, intent := range unfinished {
		if err := a.repeat(ctx, intent, intent.Inputs); err != nil {
			return err
		}
	}
	if err := a.EmitWindows(ctx); err != nil {
		return err
	}
	a.OpenTick()
	for {
		tick := a.Graph.nextTickDue(a.schedule.last)
		if tick >= a.schedule.open {
			return nil
		}
		if err := a.catchUp(ctx, tick); err != nil {
			return err
		}
		if a.Stop.Err() != nil {
			return ErrStopped
		}
	}
}

// Await does not watch for a stop, since that makes the sources end. Their end goes
// before a tick that is also due.
func (alone) Await(ctx context.Context, t Triggers) (Action, error) {
	if len(t.Ended) > 0 {
		return Drain, <-t.Ended
	}
	select {
	case <-t.Tick:
	case <-t.Ready:
	case err := <-t.Ended:
		return Drain, err
	case <-ctx.Done():
		return Leave, context.Cause(ctx)
	}
	return Seal, nil
}

func (alone) Agree(_ context.Context, own Proposal) (Agreement, error) {
	return Agreement{own, Never, own.Inputs}, nil
}

func (alone) AgreeOnWindows(_ context.Context, own PendingWindows) (PendingWindows, error) {
	return own, nil
}

func (a alone) FixInput(ctx context.Context, intent checkpoint.Intent) error {
	return a.storage.intend(ctx, intent)
}

func (alone) Exchange(_ context.Context, _ int64, _ int, messages map[int][]byte, _ bool) ([][]byte, error) {
	return [][]byte{messages[0]}, nil
}

func (alone) ReleaseInbox(int64) checkpoint.Position { return checkpoint.Position{} }
func (alone) Leave(context.Context, error)           {}
func (alone) TakeTraffic() Traffic                   { return Traffic{} }
