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
	for {
		if err := c.manifest.Check(claims); err != nil {
			return err
		}
		lapsed, err := c.standBy(stop)
		if err != nil {
			return err
		}
		blobs, err := c.load(ctx)
		if err != nil {
			return err
		}
		if !bytes.Equal(c.head, lapsed) {
			continue
		}
		if err := c.takeOver(ctx, claims, lease, blobs); !errors.Is(err, ErrDeposed) {
			return err
		}
		if _, err := c.load(ctx); err != nil {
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

// takeOver frees only blobs that were listed before its own swap: a later one
// may belong to a later owner. It does not retry, so that a store which cannot
// be written to is an error at the start.
func (c *Checkpoint) takeOver(ctx context.Context, claims Claims, lease time.Duration, blobs []string) error {
	m := &c.manifest
	if err := m.Check(claims); err != nil {
		return err
	}
	m.Epoch, m.Run, m.Lease = m.Epoch+1, RandomID(), lease
	c.prefix = fmt.Sprintf("%d-%s", m.Epoch, m.Run)
	m.adopt(claims)
	live := m.blobs()
	swap := state.Swap{Frees: slices.DeleteFunc(blobs, func(name string) bool { return live[name] })}
	if err := c.prepare(&swap, func(*Manifest) {}); err != nil {
		return err
	}
	err := c.trySwap(ctx, &swap)
	if errors.Is(err, ErrRolledBack) { // what it really met was the last owner's swap
		return ErrDeposed
	}
	return err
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
