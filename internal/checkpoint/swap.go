package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

var (
	// ErrDeposed is returned to a run after another run has taken its checkpoint over.
	ErrDeposed = errors.New("another run of the job has taken over")
	// ErrRolledBack is returned to a run whose store has lost more than it can
	// write again.
	ErrRolledBack = errors.New("the store has lost its latest writes")
)

// publish edits the manifest and swaps it into the head. A swap that got no reply may still take
// effect, so the same swap is repeated until the head has changed, to this manifest or to another.
// Once publish has failed, every later call fails too.
func (c *Checkpoint) publish(ctx context.Context, swap *state.Swap, edit func(*Manifest)) error {
	if c.swapping.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.swapping.Release(1)
	return c.publishLocked(ctx, swap, edit)
}

// noEdit is the edit of a swap that leaves the manifest as it is.
func noEdit(*Manifest) {}

// publishLocked is publish for a caller that holds swapping.
func (c *Checkpoint) publishLocked(ctx context.Context, swap *state.Swap, edit func(*Manifest)) error {
	if c.broken != nil {
		return c.broken
	}
	if c.broken = c.prepare(swap, edit); c.broken == nil {
		c.broken = c.retry(ctx, func() error { return c.trySwap(ctx, swap) })
	}
	return c.broken
}

// prepare applies an edit to the manifest in memory, and fills in the swap's old and new heads.
func (c *Checkpoint) prepare(swap *state.Swap, edit func(*Manifest)) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.manifest)
	c.manifest.Serial++
	c.swapped = time.Now()
	c.manifest.Swapped = c.swapped.UnixNano()
	swap.Old = c.head
	swap.New, err = c.manifest.encode()
	return err
}

func (c *Checkpoint) trySwap(ctx context.Context, swap *state.Swap) error {
	err := c.store.Swap(ctx, c.job, *swap)
	if errors.Is(err, state.ErrConflict) || errors.Is(err, state.ErrNotFound) {
		err = c.explain(ctx, swap)
	}
	if err == nil {
		c.head = swap.New
		c.segments.Published()
	}
	return err
}

// explain finds out why a swap was refused. It returns nil if an earlier attempt at the same swap
// had succeeded.
func (c *Checkpoint) explain(ctx context.Context, swap *state.Swap) error {
	head, err := c.store.Head(ctx, c.job)
	switch {
	case errors.Is(err, state.ErrNotFound):
		return retry.Permanent(fmt.Errorf("%w: the whole checkpoint is gone; put a backup in its place, and make the store persist its data", ErrRolledBack))
	case err != nil || bytes.Equal(head, swap.New):
		return err
	}
	found, err := decodeManifest(head)
	switch {
	case err != nil:
		return err
	case found.Run == c.manifest.Run:
		return c.repair(ctx, head, swap)
	case found.Identity == c.manifest.Identity && found.Epoch < c.manifest.Epoch:
		return errStartAgain
	}
	return retry.Permanent(ErrDeposed)
}

var errStartAgain = retry.Permanent(fmt.Errorf("%w; start the job again, and it goes on from what is left", ErrRolledBack))

// repair handles a store that has gone back to one of this run's earlier heads. It writes the lost
// blobs again, makes the swap expect that head, and returns an error so that it is retried.
func (c *Checkpoint) repair(ctx context.Context, head []byte, swap *state.Swap) error {
	behind, err := c.SinkIsBehind(ctx)
	if err != nil {
		return err
	}
	if behind {
		return errStartAgain
	}
	listed, err := c.store.List(ctx, c.job)
	if err != nil {
		return err
	}
	c.mu.Lock()
	held := c.held().blobs()
	c.mu.Unlock()
	lost := difference(held, listed)
	if ok, err := c.segments.PutAgain(ctx, lost); !ok || err != nil {
		return cmp.Or(err, errStartAgain)
	}
	swap.Old, swap.Needs = head, held
	return fmt.Errorf("%w; wrote %d blobs again", ErrRolledBack, len(lost))
}
