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
	held := c.held()
	c.mu.Unlock()
	lost := difference(held, setOf(listed))
	if err := c.putAgain(ctx, lost); err != nil {
		return err
	}
	swap.Old = head
	swap.Needs = slices.Collect(maps.Keys(held))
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

// recentBlobs keeps the latest blobs in memory, since a failover of the store may lose them.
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

// Cached returns how many bytes of its latest commits the checkpoint holds in memory.
func (c *Checkpoint) Cached() int {
	c.recent.mu.Lock()
	defer c.recent.mu.Unlock()
	return c.recent.bytes
}

func (r *recentBlobs) add(name string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs = append(r.blobs, recentBlob{name, data, time.Now()})
	r.bytes += len(data)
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
		r.blobs[0] = recentBlob{} // Let the data be collected.
		r.blobs = r.blobs[1:]
	}
}
