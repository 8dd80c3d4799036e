package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// The lease only decides when a standby takes over. Safety rests on the swap, so no clock needs to
// be right. The owner changes the head at least four times in each lease, and a standby that sees
// no change for a whole lease takes over.
const renewalsPerLease = 4

// The head is read every briefPoll while another run's lease lasts. A distant store is read less
// often, down to once a slowPoll, since it may charge for each read and a standby waits for months.
const (
	briefPoll = 50 * time.Millisecond
	slowPoll  = 250 * time.Millisecond
	// pausePerRead is the pause after a read, as a multiple of the time that it took.
	pausePerRead = 25
)

// Acquire waits until no other run holds the lease, and makes this run the owner. No earlier owner
// can commit afterwards. It fails if the claims do not fit the checkpoint. With a lease of zero,
// any later run takes over at once. The stop context ends only the wait.
func (c *Checkpoint) Acquire(ctx, stop context.Context, claims Claims, lease time.Duration) error {
	for waited := false; ; waited = true {
		if err := c.manifest.checkAlone(claims); err != nil {
			return err
		}
		// A failure at the start may come from a wrong setting, so it is not retried.
		// After a wait the store is known to work, and a failure is an outage.
		try := func(_ context.Context, f func() error) error { return f() }
		if waited || c.manifest.Lease > 0 {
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
		if err := c.manifest.checkAlone(claims); err != nil {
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
		latest, err := c.awaitChange(ctx, head, lease)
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

// awaitChange returns the head as soon as it changes, or after a whole lease if it does not. Time
// spent waiting for the store does not count, since the owner cannot renew then either.
func (c *Checkpoint) awaitChange(ctx context.Context, head []byte, lease time.Duration) ([]byte, error) {
	for since, poll := time.Now(), briefPoll; time.Since(since) < lease; {
		if err := retry.Pause(ctx, poll); err != nil {
			return nil, err
		}
		asked := time.Now()
		var latest []byte
		err := c.retry(ctx, func() (err error) { latest, err = c.store.Head(ctx, c.job); return err })
		if err != nil || !bytes.Equal(latest, head) {
			return latest, err
		}
		took := time.Since(asked)
		since, poll = since.Add(took), min(max(pausePerRead*took, briefPoll), slowPoll)
	}
	return head, nil
}

// takeOver tries the swap that makes this run the owner, and frees orphaned blobs with it. It
// considers only the blobs that were listed before the swap, since a later one may belong to a
// later owner.
func (c *Checkpoint) takeOver(ctx context.Context, lease time.Duration, blobs []string, try func(context.Context, func() error) error) error {
	if err := c.loadSavepoints(ctx); err != nil {
		return err
	}
	c.beginRun(c.manifest.Epoch + 1)
	swap := state.Swap{Frees: c.orphans(blobs)}
	err := c.prepare(&swap, func(m *Manifest) {
		m.Epoch++
		m.Run, m.Owner, m.Lease = c.run, ProcessName(), lease
	})
	if err == nil {
		err = try(ctx, func() error { return c.trySwap(ctx, &swap) })
	}
	c.owner = err == nil
	return err
}

// ProcessName names this process, for people to read.
func ProcessName() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s, pid %d", host, os.Getpid())
}

// Confirm swaps the head without an edit, which proves that this run still owns it.
func (c *Checkpoint) Confirm(ctx context.Context) error {
	return c.publish(ctx, &state.Swap{}, noEdit)
}

// Renew renews the lease whenever commits have not done so, until ctx ends or the lease is lost.
func (c *Checkpoint) Renew(ctx context.Context, lease time.Duration) error {
	for ctx.Err() == nil {
		wait, err := c.renewIfDue(ctx, lease/renewalsPerLease)
		if err != nil {
			return err
		}
		_ = retry.Pause(ctx, wait) // The loop's condition checks ctx.
	}
	return context.Cause(ctx)
}

// renewIfDue renews the lease if there has been no swap within the period, and returns the time
// until the next renewal is due. It waits for a swap that is under way, which renews it too.
func (c *Checkpoint) renewIfDue(ctx context.Context, period time.Duration) (time.Duration, error) {
	if c.swapping.Acquire(ctx, 1) != nil {
		return 0, context.Cause(ctx)
	}
	defer c.swapping.Release(1)
	if time.Since(c.swapped) >= period {
		if err := c.publishLocked(ctx, &state.Swap{}, noEdit); err != nil {
			return 0, fmt.Errorf("renewing the lease: %w", err)
		}
	}
	return period - time.Since(c.swapped), nil
}

// Release lets a standby take over at once.
func (c *Checkpoint) Release(ctx context.Context) error {
	return c.publish(ctx, &state.Swap{}, func(m *Manifest) { m.Lease = 0 })
}
