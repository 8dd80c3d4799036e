package admin

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint"
)

// ErrRunning is returned for a change to a job whose owner holds the lease.
var ErrRunning = errors.New("the job is running; stop it, and any standby, first")

var errOvertaken = errors.New("the checkpoint has changed meanwhile, so nothing was done; make sure that the job is stopped, and try again")

// noSavepoint is passed to a swap that should keep no savepoint.
var noSavepoint checkpoint.Savepoint

// beginChange makes sure that the job is stopped, and prepares its parts for swaps. The root may
// then be swapped only once. A shard that starts swaps the root without changing its run id, so
// after our first swap, the shard's could not be told from our own.
func (j *Job) beginChange(ctx context.Context) error {
	if err := j.CheckChange(); err != nil {
		return err
	}
	parts := j.rootAnd(j.active())
	if err := j.checkStopped(ctx, parts); err != nil {
		return err
	}
	return each(parts, func(p *part) error { return p.Begin(ctx) })
}

// checkStopped returns ErrRunning if the owner of any part is alive. If the owners have crashed, it
// waits for all their leases to lapse at the same time.
func (j *Job) checkStopped(ctx context.Context, parts []*part) error {
	var longest time.Duration
	for _, p := range parts {
		longest = max(longest, p.View().Lease)
	}
	if longest > 0 {
		j.log.Info("watching the lease, to see whether its owner is alive", "lease", longest)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range parts {
		group.Go(func() error {
			alive, err := p.OwnerIsAlive(ctx)
			if alive {
				return ErrRunning
			}
			return err
		})
	}
	return group.Wait()
}

// swap is [checkpoint.Editor.Swap], with an error for a lost race that tells the user what to do.
func (p *part) swap(ctx context.Context, point checkpoint.Savepoint, edit func(*checkpoint.Manifest)) error {
	err := p.Swap(ctx, point, edit)
	if errors.Is(err, checkpoint.ErrDeposed) {
		return errOvertaken
	}
	return err
}

// swapEach applies one change to several parts. It is atomic in each part, but not across them.
func swapEach(ctx context.Context, parts []*part, point checkpoint.Savepoint, edit func(*part, *checkpoint.Manifest)) error {
	err := each(parts, func(p *part) error {
		return p.swap(ctx, point, func(m *checkpoint.Manifest) { edit(p, m) })
	})
	if errors.Is(err, errOvertaken) && len(parts) > 1 {
		return errors.New("a shard's checkpoint has changed meanwhile, so this was not done in all of them; make sure that the job is stopped, and try again")
	}
	return err
}

// fence swaps each part without an edit, so that no earlier owner can commit to it.
func fence(ctx context.Context, parts []*part, point checkpoint.Savepoint) error {
	return swapEach(ctx, parts, point, func(*part, *checkpoint.Manifest) {})
}
