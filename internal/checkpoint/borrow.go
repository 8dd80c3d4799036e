package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrRunning refuses a change to a job whose owner holds the lease.
var ErrRunning = errors.New("the job is running; stop it, and any standby, first")

// borrow gets ready for swaps by someone who is not a run of the job. The root
// may have only one: after that, a starting shard's would pass for our own.
func (j *Job) borrow(ctx context.Context) error {
	if err := j.CheckChange(); err != nil {
		return err
	}
	parts := append([]*part{j.root}, j.active()...)
	if err := j.awaitRest(ctx, parts); err != nil {
		return err
	}
	return each(parts, func(p *part) error { return p.enlist(ctx) })
}

// enlist gives a part the id that signs it, and finds what its savepoints keep.
func (p *part) enlist(ctx context.Context) error {
	if p.run != "" {
		return nil
	}
	p.run = RandomID()
	return p.learnSavepoints(ctx)
}

// awaitRest refuses a job that is running. If its owners have crashed, it waits
// for their leases to lapse, all at once.
func (j *Job) awaitRest(ctx context.Context, parts []*part) error {
	var longest time.Duration
	for _, p := range parts {
		longest = max(longest, p.manifest.Lease)
	}
	if longest > 0 {
		j.root.log.Info("watching the lease, to see whether its owner is alive", "lease", longest)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range parts {
		group.Go(func() error { return p.awaitRest(ctx) })
	}
	return group.Wait()
}

func (p *part) awaitRest(ctx context.Context) error {
	head, err := p.watch(ctx, p.head, p.manifest.Lease)
	if err == nil && !bytes.Equal(head, p.head) {
		return ErrRunning
	}
	return err
}

// sign deposes an owner that is only frozen. The epoch stays, so it tells
// whether the job has run since an edit.
func (p *part) sign(m *Manifest) { m.Run, m.Lease = p.run, 0 }

// swap signs a part along with an edit. Unless the savepoint has no name, it
// keeps the part as it was.
func (p *part) swap(ctx context.Context, point Savepoint, edit func(*Manifest)) error {
	signed := func(m *Manifest) {
		edit(m)
		p.sign(m)
	}
	if point.Name == "" {
		return overtaken(p.rearrange(ctx, signed, p.strays()...))
	}
	return overtaken(p.keep(ctx, point.Name, point.Reason, time.Unix(0, point.Taken), signed, p.strays()...))
}

var errOvertaken = errors.New("the checkpoint has changed meanwhile, so nothing was done; make sure that the job is stopped, and try again")

func overtaken(err error) error {
	if errors.Is(err, ErrDeposed) {
		return errOvertaken
	}
	return err
}

// swapEach is swap for parts that each take their share of one change.
func swapEach(ctx context.Context, parts []*part, point Savepoint, edit func(*part, *Manifest)) error {
	err := each(parts, func(p *part) error {
		return p.swap(ctx, point, func(m *Manifest) { edit(p, m) })
	})
	if errors.Is(err, errOvertaken) && len(parts) > 1 {
		return errors.New("a shard's checkpoint has changed meanwhile, so this was not done in all of them; make sure that the job is stopped, and try again")
	}
	return err
}
