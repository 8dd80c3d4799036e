package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

var (
	// ErrDeposed is returned to a run whose checkpoint another has taken.
	ErrDeposed = errors.New("another run of the job has taken over")
	// ErrRolledBack is returned to a run whose store has lost more than it can
	// write again.
	ErrRolledBack = errors.New("the store has lost its latest writes")
)

// publish edits the manifest and swaps it in. A swap with no reply may yet
// land, so the same swap is repeated until the head has changed, to this
// manifest or to another. If that fails, so does every later swap.
func (c *Checkpoint) publish(ctx context.Context, swap *state.Swap, edit func(*Manifest)) error {
	if c.swapping.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.swapping.Release(1)
	return c.publishLocked(ctx, swap, edit)
}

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
	}
	return err
}

// explain finds out why a swap was refused. It returns nil if that was because
// an earlier try had landed.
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

// repair answers a store that has gone back to one of this run's own heads. It
// writes the lost blobs again, and aims the swap at that head for another try.
func (c *Checkpoint) repair(ctx context.Context, head []byte, swap *state.Swap) error {
	if behind, err := c.SinkIsBehind(ctx); err != nil {
		return err
	} else if behind {
		return errStartAgain
	}
	listed, err := c.store.List(ctx, c.job)
	if err != nil {
		return err
	}
	c.mu.Lock()
	held := c.held()
	c.mu.Unlock()
	lost := maps.Clone(held)
	for _, name := range listed {
		delete(lost, name)
	}
	if err := c.putAgain(ctx, slices.Sorted(maps.Keys(lost))); err != nil {
		return err
	}
	swap.Old, swap.Needs = head, slices.Collect(maps.Keys(held))
	return fmt.Errorf("%w; wrote %d blobs again", ErrRolledBack, len(lost))
}

// putAgain writes blobs from memory. It writes none unless it has them all.
func (c *Checkpoint) putAgain(ctx context.Context, names []string) error {
	blobs := make([][]byte, len(names))
	for i, name := range names {
		data, ok := c.recent.get(name)
		if !ok {
			return errStartAgain
		}
		blobs[i] = data
	}
	for i, name := range names {
		if err := c.store.Put(ctx, c.job, name, blobs[i]); err != nil {
			return err
		}
	}
	return nil
}

// recentBlobs keeps the blobs that a store's failover is likely to lose.
type recentBlobs struct {
	mu    sync.Mutex
	blobs []recentBlob // oldest first
	bytes int
}

type recentBlob struct {
	name    string
	data    []byte
	written time.Time
}

const (
	recentFor   = 10 * time.Second
	recentBytes = 32 << 20
)

// Cached returns the bytes of its latest commits that it holds in memory.
func (c *Checkpoint) Cached() int {
	c.recent.mu.Lock()
	defer c.recent.mu.Unlock()
	return c.recent.bytes
}

func (r *recentBlobs) add(name string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs, r.bytes = append(r.blobs, recentBlob{name, data, time.Now()}), r.bytes+len(data)
}

func (r *recentBlobs) get(name string) ([]byte, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, blob := range slices.Backward(r.blobs) {
		if blob.name == name {
			return blob.data, true
		}
	}
	return nil, false
}

func (r *recentBlobs) trim() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.blobs) > 0 && (r.bytes > recentBytes || time.Since(r.blobs[0].written) > recentFor) {
		r.bytes -= len(r.blobs[0].data)
		r.blobs[0], r.blobs = recentBlob{}, r.blobs[1:]
	}
}
