package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/state"
)

// A lease decides only when a standby takes over. Safety rests on the swap, so
// no clock needs to be right: the owner changes the head at least four times a
// lease, and a standby that sees no change for a whole lease takes over.
const (
	renewalsPerLease = 4
	standbyPoll      = 50 * time.Millisecond
)

// Acquire makes this run the owner, once no other holds the lease, unless the
// claims do not fit. No earlier owner can commit afterwards. With a lease of
// zero, any later run takes over at once. Stop ends only the wait.
func (c *Checkpoint) Acquire(ctx, stop context.Context, claims Claims, lease time.Duration) error {
	for patient := false; ; patient = true {
		if err := c.manifest.Check(claims); err != nil {
			return err
		}
		// At the start a failure may be a wrong setting. After a wait it is an outage.
		try := func(f func() error) error { return f() }
		if patient || c.manifest.Lease > 0 {
			try = func(f func() error) error { return c.retry(ctx, f) }
		}
		lapsed, err := c.standBy(stop)
		if err != nil {
			return err
		}
		var blobs []string
		load := func() (err error) { blobs, err = c.load(ctx); return err }
		if err := try(load); err != nil {
			return err
		}
		if !bytes.Equal(c.head, lapsed) {
			continue
		}
		swap, err := c.takeOver(claims, lease, blobs)
		if err == nil {
			err = try(func() error { return c.trySwap(ctx, &swap) })
		}
		if !errors.Is(err, ErrDeposed) && !errors.Is(err, ErrRolledBack) { // another swap came first
			return err
		}
		if err := try(load); err != nil {
			return err
		}
	}
}

// standBy returns the head once its lease is released or has lapsed. Time in
// which the store does not answer does not count, since the owner cannot renew.
func (c *Checkpoint) standBy(ctx context.Context) (head []byte, err error) {
	head, lease := c.head, c.manifest.Lease
	if lease > 0 {
		c.log.Info("standing by until another run releases the job, or its lease lapses", "lease", lease)
	}
	for since := time.Now(); time.Since(since) < lease; {
		select {
		case <-time.After(standbyPoll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		asked := time.Now()
		var latest []byte
		if err := c.retry(ctx, func() (err error) { latest, err = c.store.Head(ctx, c.job); return err }); err != nil {
			return nil, err
		}
		since = since.Add(time.Since(asked))
		if !bytes.Equal(latest, head) {
			m, err := decodeManifest(latest)
			if err != nil {
				return nil, err
			}
			head, lease, since = latest, m.Lease, time.Now()
		}
	}
	return head, nil
}

// takeOver returns the swap that makes this run the owner. It frees only blobs
// that were listed before it: a later one may belong to a later owner.
func (c *Checkpoint) takeOver(claims Claims, lease time.Duration, blobs []string) (swap state.Swap, err error) {
	m := &c.manifest
	if err := m.Check(claims); err != nil {
		return swap, err
	}
	m.Epoch, m.Run, m.Lease = m.Epoch+1, RandomID(), lease
	c.prefix = fmt.Sprintf("%d-%s", m.Epoch, m.Run)
	live := m.blobs()
	swap.Frees = slices.DeleteFunc(blobs, func(name string) bool { return live[name] || name == started })
	err = c.prepare(&swap, func(*Manifest) {})
	return swap, err
}

// Confirm swaps the head unchanged, which proves that this run still owns it.
func (c *Checkpoint) Confirm(ctx context.Context) error {
	return c.publish(ctx, state.Swap{}, func(*Manifest) {})
}

// Renew keeps the lease, apart from commits, until ctx ends or it is lost.
func (c *Checkpoint) Renew(ctx context.Context, lease time.Duration) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		wait := lease/renewalsPerLease - time.Since(c.swapped)
		c.mu.Unlock()
		if wait <= 0 {
			if err := c.Confirm(ctx); err != nil {
				return fmt.Errorf("renewing the lease: %w", err)
			}
			continue
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Release lets a standby take over at once.
func (c *Checkpoint) Release(ctx context.Context) error {
	return c.publish(ctx, state.Swap{}, func(m *Manifest) { m.Lease = 0 })
}
