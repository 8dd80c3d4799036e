package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// A Checkpoint is one run's hold on a job's checkpoint. Once it is acquired,
// its methods retry the store until they succeed or their context ends.
type Checkpoint struct {
	// SinkIsBehind reports whether a sink has lost writes too, as one on the
	// store's own server would. The lost commits are then not written again, so
	// that the next run can repeat them. Set it before Acquire.
	SinkIsBehind func(context.Context) (bool, error)
	// Watch, which may be set then too, is given each call to the store and the
	// function that repeats it until it succeeds.
	Watch func(attempt func() error, retry func(func() error) error) error

	store state.Store
	job   string
	log   *slog.Logger
	owner bool // once Acquire has succeeded

	// writing is held from writing segments until they are published.
	writing  *semaphore.Weighted
	run      string // which names its segments
	segments int    // how many it has written
	recent   recentBlobs

	// swapping is all that renewing the lease needs, so no upload delays that.
	swapping *semaphore.Weighted
	head     []byte // the manifest as the store has it
	broken   error  // of a swap whose outcome is unknown, or that lost

	mu       sync.Mutex // which changes take, as well as swapping
	manifest Manifest
	swapped  time.Time
	kept     map[string]map[string]bool // blobs, by the segment of the savepoint that keeps them
}

// Open reads a job's manifest and changes nothing. A store that cannot be
// reached is an error at once, since the address may be wrong.
func Open(ctx context.Context, store state.Store, job string, log *slog.Logger) (*Checkpoint, error) {
	if err := check(ctx, store, job); err != nil {
		return nil, err
	}
	c := newCheckpoint(store, job, log)
	_, err := c.load(ctx)
	return c, err
}

func newCheckpoint(store state.Store, job string, log *slog.Logger) *Checkpoint {
	return &Checkpoint{
		SinkIsBehind: func(context.Context) (bool, error) { return false, nil },
		Watch:        func(attempt func() error, retry func(func() error) error) error { return retry(attempt) },
		store:        store, job: job, log: log,
		writing: semaphore.NewWeighted(1), swapping: semaphore.NewWeighted(1), kept: map[string]map[string]bool{},
	}
}

// load lists blobs before it reads the head. A head is written before any
// blob, so blobs with no head mean that it was lost.
func (c *Checkpoint) load(ctx context.Context) (blobs []string, err error) {
	if blobs, err = c.store.List(ctx, c.job); err != nil {
		return nil, err
	}
	switch err = c.loadHead(ctx); {
	case errors.Is(err, state.ErrNotFound) && len(blobs) > 0:
		err = retry.Permanent(fmt.Errorf("%w: it has blobs but no manifest; put a backup in its place with `weir copy`", ErrCorrupt))
	case errors.Is(err, state.ErrNotFound):
		c.manifest, err = Manifest{Identity: RandomID(), Entries: map[string]*Entry{}}, nil
	}
	return blobs, err
}

func (c *Checkpoint) loadHead(ctx context.Context) (err error) {
	if c.head, err = c.store.Head(ctx, c.job); err != nil {
		c.head = nil
		return err
	}
	c.manifest, err = decodeManifest(c.head)
	return err
}

// Changed reports whether the store has a later head than the one that was read.
// A reader that finds a blob missing asks, since the owner may have freed it.
func (c *Checkpoint) Changed(ctx context.Context) bool {
	head, err := c.store.Head(ctx, c.job)
	return err == nil && !bytes.Equal(head, c.head)
}

// RandomID returns twelve random letters and digits.
func RandomID() string { return strings.ToLower(rand.Text()[:12]) }

// Manifest returns a copy of the manifest.
func (c *Checkpoint) Manifest() Manifest {
	c.mu.Lock()
	defer c.mu.Unlock()
	return manifestCodec.Clone(c.manifest)
}

// Read calls read with each live frame of a log, in order.
func (c *Checkpoint) Read(ctx context.Context, name string, read func(Frame) error) error {
	log := c.Log(name)
	return c.readFrames(ctx, log.Segments, log.Expired, read)
}

// NeedsSnapshot reports whether a log's next change should be a snapshot.
func (c *Checkpoint) NeedsSnapshot(name string, tag int64) bool {
	log := c.Log(name)
	return log.NeedsSnapshot(tag)
}

// Log returns the log that has a name.
func (c *Checkpoint) Log(name string) Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.manifest.Entries[name].Log
}

// Append changes logs outside any batch.
func (c *Checkpoint) Append(ctx context.Context, changes map[string]Change) error {
	return c.update(ctx, changes, func(*Manifest) {})
}

// Start gives a source's partitions their positions, unless they have one.
func (c *Checkpoint) Start(ctx context.Context, source string, starts map[string]Position) error {
	return c.publish(ctx, &state.Swap{}, func(m *Manifest) { Fill(m.Entries[source].Positions, starts) })
}

// Fill adds to positions the partitions that only others has.
func Fill(positions, others map[string]Position) {
	for partition, position := range others {
		if _, known := positions[partition]; !known {
			positions[partition] = position
		}
	}
}

// Intend records the next batch before any of its output, along with changes
// that save the records which cannot be read again.
func (c *Checkpoint) Intend(ctx context.Context, intent Intent, changes map[string]Change) error {
	return c.update(ctx, changes, func(m *Manifest) { m.Intent, m.Edited = &intent, false })
}

// Commit publishes the intended batch's positions and state in one step. Every
// sink must have taken the batch. Only a shard has an inbox.
func (c *Checkpoint) Commit(ctx context.Context, changes map[string]Change, inbox Position) error {
	return c.update(ctx, changes, func(m *Manifest) {
		for name, e := range m.Entries {
			m.Intent.Inputs[name].Advance(e.Positions)
			e.HasLedger = e.Layout.Kind == Sink
			e.Skips = slices.DeleteFunc(e.Skips, e.passed)
		}
		m.Last, m.Intent, m.Sharding.Inbox = m.Intent.Stamp, nil, inbox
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

// update writes segments, and then publishes them along with an edit.
func (c *Checkpoint) update(ctx context.Context, changes map[string]Change, edit func(*Manifest)) error {
	if c.writing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.writing.Release(1)
	logs := make(map[string]Log, len(changes))
	var added, freed []Segment
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		before := c.Log(name)
		log, dropped, err := c.writeChange(ctx, before, changes[name])
		if err != nil {
			return err
		}
		logs[name], added, freed = log, append(added, log.since(before)...), append(freed, dropped...)
	}
	defer c.recent.trim()
	return c.publish(ctx, &state.Swap{Needs: blobsOf(added), Frees: c.unkept(blobsOf(freed))}, func(m *Manifest) {
		for name, log := range logs {
			if m.Entries[name].Log = log; changes[name].Positions != nil {
				m.Entries[name].Positions = changes[name].Positions
			}
		}
		edit(m)
	})
}

func (c *Checkpoint) retry(ctx context.Context, attempt func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.Watch(attempt, func(attempt func() error) error { return retry.Do(ctx, c.log, "checkpoint", attempt) })
}
