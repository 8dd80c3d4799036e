package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// ErrRunning refuses a change to a job whose owner holds the lease.
var ErrRunning = errors.New("the job is running; stop it, and any standby, first")

const mostUndos = 10

// An Edit is a change to a stopped job, made from outside it. Its methods only
// plan the change, so that it can be shown. Apply makes it, in one swap.
type Edit struct {
	Before, After Manifest

	c        *Checkpoint
	rewrites map[string][]Frame // logs that Apply must write
}

// Exists reports whether the job has a checkpoint.
func (c *Checkpoint) Exists() bool { return c.head != nil }

// Edit starts an edit. A checkpoint that was opened for that takes only one.
func (c *Checkpoint) Edit() *Edit {
	return &Edit{Before: c.Manifest(), After: c.Manifest(), c: c, rewrites: map[string][]Frame{}}
}

// Apply makes the change, and returns the name of a savepoint that undoes it. A
// job that had no checkpoint gets none.
func (e *Edit) Apply(ctx context.Context, now time.Time) (undo string, err error) {
	c := e.c
	if err := c.borrow(ctx); err != nil {
		return "", err
	}
	for name, frames := range e.rewrites {
		log := &e.After.Entries[name].Log
		if *log, _, err = c.writeChange(ctx, Log{}, Change{Frames: frames, Expired: log.Expired, Keys: log.Keys}); err != nil {
			return "", err
		}
	}
	if !c.Exists() {
		return "", overtaken(c.rearrange(ctx, e.install))
	}
	undo = e.Before.nameFor("undo", now)
	return undo, overtaken(c.keep(ctx, undo, Undo, now, e.install))
}

func (e *Edit) install(m *Manifest) {
	e.c.sign(m)
	m.Last, m.Intent, m.Drops, m.Entries = e.After.Last, e.After.Intent, e.After.Drops, e.After.Entries
	m.Abandoned, m.Edited = e.After.Abandoned, m.Intent == nil
	if undos := m.savepoints(Undo); len(undos) > mostUndos {
		m.forget(undos[0].Name)
	}
}

// DeleteSavepoint frees whatever only that savepoint keeps.
func (c *Checkpoint) DeleteSavepoint(ctx context.Context, name string) error {
	if err := c.borrow(ctx); err != nil {
		return err
	}
	return overtaken(c.rearrange(ctx, func(m *Manifest) {
		c.sign(m)
		m.forget(name)
	}))
}

// borrow gets ready for one swap by someone who is not a run of the job.
func (c *Checkpoint) borrow(ctx context.Context) error {
	if err := c.awaitRest(ctx); err != nil {
		return err
	}
	c.run = RandomID()
	return c.learnSavepoints(ctx)
}

// awaitRest refuses a job that is running. If its owner has crashed, it waits for
// the lease to lapse.
func (c *Checkpoint) awaitRest(ctx context.Context) error {
	if c.manifest.Lease > 0 {
		c.log.Info("watching the lease, to see whether its owner is alive", "lease", c.manifest.Lease)
	}
	head, err := c.watch(ctx, c.head, c.manifest.Lease)
	if err == nil && !bytes.Equal(head, c.head) {
		return ErrRunning
	}
	return err
}

// sign deposes an owner that is only frozen. The epoch stays, so it tells
// whether the job has run since an edit.
func (c *Checkpoint) sign(m *Manifest) { m.Run, m.Lease = c.run, 0 }

func overtaken(err error) error {
	if errors.Is(err, ErrDeposed) {
		return errors.New("the checkpoint has changed meanwhile, so nothing was done; make sure that the job is stopped, and try again")
	}
	return err
}
