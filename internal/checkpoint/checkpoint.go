package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// ErrDeposed is returned to a run whose checkpoint another has taken.
var ErrDeposed = errors.New("another run of the job has taken over the checkpoint")

// A Checkpoint is one run's hold on a job's checkpoint. Once it is acquired,
// its methods retry the store until they succeed or their context ends. After
// any error it must not be used again.
type Checkpoint struct {
	store state.Store
	job   string
	log   *slog.Logger

	mu       sync.Mutex
	manifest Manifest
	head     []byte   // the manifest as the store has it
	prefix   string   // of this run's segments
	segments int      // how many this run has written
	garbage  []string // blobs that no manifest refers to
}

// Open reads a job's manifest and changes nothing. A store that cannot be
// reached is an error at once, since the address may be wrong.
func Open(ctx context.Context, store state.Store, job string, log *slog.Logger) (*Checkpoint, error) {
	if checker, ok := store.(state.Checker); ok {
		if err := checker.Check(ctx); err != nil {
			return nil, err
		}
	}
	c := &Checkpoint{store: store, job: job, log: log}
	return c, c.load(ctx)
}

// load lists blobs before it reads the head. A head is written before any
// blob, so blobs with no head mean that it was lost.
func (c *Checkpoint) load(ctx context.Context) (err error) {
	if c.garbage, err = c.store.List(ctx, c.job); err != nil {
		return err
	}
	c.head, err = c.store.Head(ctx, c.job)
	switch {
	case err == nil:
		c.manifest, err = decodeManifest(c.head)
	case errors.Is(err, state.ErrNotFound) && len(c.garbage) > 0:
		err = corrupt("it has %d blobs but no manifest", len(c.garbage))
	case errors.Is(err, state.ErrNotFound):
		c.manifest, err = Manifest{Identity: randomID(), Entries: map[string]*Entry{}}, nil
	}
	return err
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

// Manifest returns a copy of the manifest.
func (c *Checkpoint) Manifest() Manifest {
	c.mu.Lock()
	defer c.mu.Unlock()
	return manifestCodec.Clone(c.manifest)
}

// Acquire makes this run the owner, unless the claims do not fit. No earlier
// owner can commit afterwards.
func (c *Checkpoint) Acquire(ctx context.Context, claims Claims) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := c.manifest.Check(claims); err != nil {
			return err
		}
		if err := c.takeOver(ctx, claims); !errors.Is(err, ErrDeposed) {
			return err
		}
		if err := c.load(ctx); err != nil {
			return err
		}
	}
}

// takeOver sweeps only blobs listed before its own swap: a later one may belong
// to a later owner.
func (c *Checkpoint) takeOver(ctx context.Context, claims Claims) error {
	m := &c.manifest
	m.Epoch++
	m.Run = randomID()
	c.prefix = fmt.Sprintf("%d-%s", m.Epoch, m.Run)
	m.adopt(claims)
	live := map[string]bool{}
	for _, e := range m.Entries {
		for _, name := range blobsOf(e.Log.Segments) {
			live[name] = true
		}
	}
	c.garbage = slices.DeleteFunc(c.garbage, func(name string) bool { return live[name] })
	if err := c.swap(ctx); err != nil {
		return err
	}
	c.sweep(ctx)
	return nil
}

// Read calls read with each live frame of a log, in order.
func (c *Checkpoint) Read(ctx context.Context, name string, read func(Frame) error) error {
	log := c.logOf(name)
	return c.readFrames(ctx, log.Segments, log.Expired, read)
}

// NeedsSnapshot reports whether a log's next change should be a snapshot.
func (c *Checkpoint) NeedsSnapshot(name string, tag int64) bool {
	log := c.logOf(name)
	return log.NeedsSnapshot(tag)
}

func (c *Checkpoint) logOf(name string) Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.manifest.Entries[name].Log
}

// Append changes logs outside any batch.
func (c *Checkpoint) Append(ctx context.Context, changes map[string]Change) error {
	return c.update(ctx, changes, func(*Manifest) {})
}

// Intend records the next batch before any of its output, along with changes
// that save the records which cannot be read again.
func (c *Checkpoint) Intend(ctx context.Context, intent Intent, changes map[string]Change) error {
	return c.update(ctx, changes, func(m *Manifest) { m.Intent = &intent })
}

// Commit publishes the intended batch's positions and state in one step.
func (c *Checkpoint) Commit(ctx context.Context, changes map[string]Change) error {
	return c.update(ctx, changes, func(m *Manifest) {
		for name, input := range m.Intent.Inputs {
			input.Advance(m.Entries[name].Positions)
		}
		m.Last, m.Intent = m.Intent.Stamp, nil
	})
}

// Advance moves positions to the end of the input.
func (in Input) Advance(positions map[string]Position) {
	for _, r := range in.Ranges {
		if r.Forget {
			delete(positions, r.Partition)
		} else {
			positions[r.Partition] = r.Until
		}
	}
}

// update writes segments, swaps the manifest, and deletes what that frees.
func (c *Checkpoint) update(ctx context.Context, changes map[string]Change, edit func(*Manifest)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var freed []Segment
	for name, change := range changes {
		entry := c.manifest.Entries[name]
		log, dropped, err := c.writeChange(ctx, entry.Log, change)
		if err != nil {
			return err
		}
		entry.Log, freed = log, append(freed, dropped...)
	}
	edit(&c.manifest)
	if err := c.swap(ctx); err != nil {
		return err
	}
	c.garbage = append(c.garbage, blobsOf(freed)...)
	c.sweep(ctx)
	return nil
}

// swap publishes the manifest. A swap with no reply may yet land, so it is
// repeated until the head has changed, to this manifest or to another run's.
func (c *Checkpoint) swap(ctx context.Context) error {
	c.manifest.Serial++
	next, err := c.manifest.encode()
	if err != nil {
		return err
	}
	err = c.retry(ctx, func() error {
		if err := c.store.Swap(ctx, c.job, c.head, next); !errors.Is(err, state.ErrConflict) {
			return err
		}
		head, err := c.store.Head(ctx, c.job)
		if errors.Is(err, state.ErrNotFound) {
			return retry.Permanent(corrupt("its manifest was deleted while the job ran"))
		}
		if err == nil && !bytes.Equal(head, next) {
			return retry.Permanent(ErrDeposed)
		}
		return err
	})
	if err == nil {
		c.head = next
	}
	return err
}

// sweep deletes garbage. What it cannot delete waits for the next commit.
func (c *Checkpoint) sweep(ctx context.Context) {
	for ; len(c.garbage) > 0; c.garbage = c.garbage[1:] {
		if err := c.store.Delete(ctx, c.job, c.garbage[0]); err != nil {
			c.log.Warn("deleting an old part of the checkpoint failed", "error", err)
			return
		}
	}
}

func (c *Checkpoint) retry(ctx context.Context, attempt func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return retry.Do(ctx, c.log, "checkpoint", attempt)
}

func blobsOf(segments []Segment) (names []string) {
	for _, s := range segments {
		names = append(names, s.blobs()...)
	}
	return names
}
