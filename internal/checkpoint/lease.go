package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/retry"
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
		if err := c.manifest.CheckAlone(claims); err != nil {
			return err
		}
		// At the start a failure may be a wrong setting. After a wait it is an outage.
		try := func(_ context.Context, f func() error) error { return f() }
		if patient || c.manifest.Lease > 0 {
			try = c.retry
		}
		lapsed, err := c.standBy(stop)
		if err != nil {
			return err
		}
		var blobs []string
		load := func() (err error) { blobs, err = c.load(ctx); return err }
		if err := try(ctx, load); err != nil {
			return err
		}
		if !bytes.Equal(c.head, lapsed) {
			continue
		}
		if err := c.manifest.CheckAlone(claims); err != nil {
			return err
		}
		if err := c.takeOver(ctx, lease, blobs, try); !lostRace(err) {
			return err
		}
		if err := try(ctx, load); err != nil {
			return err
		}
	}
}

// lostRace reports whether another swap came first.
func lostRace(err error) bool { return errors.Is(err, ErrDeposed) || errors.Is(err, ErrRolledBack) }

// standBy returns the head once its lease is released or has lapsed.
func (c *Checkpoint) standBy(ctx context.Context) ([]byte, error) {
	if c.manifest.Lease > 0 {
		c.log.Info("standing by until another run releases the job, or its lease lapses, as it does after a crash", "lease", c.manifest.Lease)
	}
	for head, lease := c.head, c.manifest.Lease; ; {
		latest, err := c.watch(ctx, head, lease)
		if err != nil || bytes.Equal(latest, head) {
			return latest, err
		}
		m, err := decodeManifest(latest)
		if err != nil {
			return nil, err
		}
		head, lease = latest, m.Lease
	}
}

// watch returns the head once it has changed, or has not for a whole lease. Time
// in which the store does not answer does not count, since the owner cannot renew.
func (c *Checkpoint) watch(ctx context.Context, head []byte, lease time.Duration) ([]byte, error) {
	for since := time.Now(); time.Since(since) < lease; {
		if err := retry.Pause(ctx, standbyPoll); err != nil {
			return nil, err
		}
		asked := time.Now()
		var latest []byte
		err := c.retry(ctx, func() (err error) { latest, err = c.store.Head(ctx, c.job); return err })
		if err != nil || !bytes.Equal(latest, head) {
			return latest, err
		}
		since = since.Add(time.Since(asked))
	}
	return head, nil
}

// takeOver tries the swap that makes this run the owner. It frees only blobs
// that were listed before it: a later one may belong to a later owner.
func (c *Checkpoint) takeOver(ctx context.Context, lease time.Duration, blobs []string, try func(context.Context, func() error) error) error {
	if err := c.learnSavepoints(ctx); err != nil {
		return err
	}
	m, live := &c.manifest, c.held()
	c.run = RandomID()
	m.Epoch, m.Run, m.Lease, m.Owner = m.Epoch+1, c.run, lease, Process()
	swap := state.Swap{Frees: slices.DeleteFunc(blobs, func(name string) bool { return live[name] || name == started })}
	err := c.prepare(&swap, func(*Manifest) {})
	if err == nil {
		err = try(ctx, func() error { return c.trySwap(ctx, &swap) })
	}
	c.owner = err == nil
	return err
}

// Process names this process, for people to read.
func Process() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s, pid %d", host, os.Getpid())
}

// Confirm swaps the head unchanged, which proves that this run still owns it.
func (c *Checkpoint) Confirm(ctx context.Context) error {
	return c.publish(ctx, &state.Swap{}, func(*Manifest) {})
}

// Renew keeps the lease, apart from commits, until ctx ends or it is lost.
func (c *Checkpoint) Renew(ctx context.Context, lease time.Duration) error {
	for ctx.Err() == nil {
		wait, err := c.renewIfDue(ctx, lease/renewalsPerLease)
		if err != nil {
			return err
		}
		_ = retry.Pause(ctx, wait) // the loop's condition sees to ctx
	}
	return context.Cause(ctx)
}

// renewIfDue renews the lease if no swap has within a period, and returns the time
// until that is next due. It waits for a swap that is under way, which may do the job.
func (c *Checkpoint) renewIfDue(ctx context.Context, period time.Duration) (time.Duration, error) {
	if c.swapping.Acquire(ctx, 1) != nil {
		return 0, context.Cause(ctx)
	}
	defer c.swapping.Release(1)
	if time.Since(c.swapped) >= period {
		if err := c.publishLocked(ctx, &state.Swap{}, func(*Manifest) {}); err != nil {
			return 0, fmt.Errorf("renewing the lease: %w", err)
		}
	}
	return period - time.Since(c.swapped), nil
}

// Release lets a standby take over at once.
func (c *Checkpoint) Release(ctx context.Context) error {
	return c.publish(ctx, &state.Swap{}, func(m *Manifest) { m.Lease = 0 })
}
