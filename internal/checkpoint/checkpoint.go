// Package checkpoint defines the format of a job's checkpoint and the protocol that commits to it,
// on top of any state.Store. docs/format.md describes the bytes.
//
// The store's head holds the manifest. The manifest refers to segments, which hold the operators'
// state and are written first, so swapping the head is the only commit point.
//
// A run of a job commits through a [Checkpoint]. Package admin changes a stopped job through an
// [Editor].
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

// A Checkpoint is one run's handle on a job's checkpoint. Once it is acquired, its methods retry
// the store until they succeed or their context ends.
type Checkpoint struct {
	// SinkIsBehind is called when the store has lost commits. It reports whether a sink has lost
	// writes too, as a sink on the store's own server would. If so, the lost commits are not
	// written again, so that the next run repeats their batches. Set it before Acquire.
	SinkIsBehind func(context.Context) (bool, error)
	// Retry repeats a call to the store until it succeeds. It may be replaced before Acquire.
	Retry func(ctx context.Context, attempt func() error) error

	store state.Store
	job   string
	log   *slog.Logger
	owner bool // whether this run has taken the checkpoint over

	// writing is held from the time segments are written until they are published.
	writing  *semaphore.Weighted
	run      string // this run's random id, which is part of its segments' names
	segments int    // how many segments this run has written
	recent   recentBlobs

	// swapping is held during a swap. Renewing the lease takes only this, so no upload delays it.
	swapping *semaphore.Weighted
	head     []byte // the encoded manifest, as the store has it
	broken   error  // the error of a swap that was refused, or whose outcome is unknown

	// mu guards the fields below. A change to the manifest holds swapping as well.
	mu       sync.Mutex
	manifest Manifest
	swapped  time.Time
	kept     map[string]map[string]bool // the blobs of each savepoint, by the name of its segment
}

// Open reads a job's manifest and changes nothing. It does not retry a store that cannot be
// reached, since the address may be wrong.
func Open(ctx context.Context, store state.Store, job string, log *slog.Logger) (*Checkpoint, error) {
	if err := CheckStore(ctx, store, job); err != nil {
		return nil, err
	}
	c := New(store, job, log)
	_, err := c.load(ctx)
	return c, err
}

// New returns a checkpoint that has not been read yet. [Checkpoint.Seize] reads it.
func New(store state.Store, job string, log *slog.Logger) *Checkpoint {
	return &Checkpoint{
		SinkIsBehind: func(context.Context) (bool, error) { return false, nil },
		Retry: func(ctx context.Context, attempt func() error) error {
			return retry.Do(ctx, log, "checkpoint", attempt)
		},
		store: store, job: job, log: log,
		writing: semaphore.NewWeighted(1), swapping: semaphore.NewWeighted(1), kept: map[string]map[string]bool{},
	}
}

// CheckStore refuses a store whose server is configured so that it loses data.
func CheckStore(ctx context.Context, store state.Store, job string) error {
	if checker, ok := capability[state.Checker](ctx, store, job); ok {
		return checker.Check(ctx)
	}
	return nil
}

// CheckPersistence returns an error if a crash of the store's server would lose the checkpoint.
func (c *Checkpoint) CheckPersistence(ctx context.Context) error {
	if checker, ok := capability[state.PersistenceChecker](ctx, c.store, c.job); ok {
		return checker.CheckPersistence(ctx)
	}
	return nil
}

// capability finds an optional interface on a store, or else on the store that it wraps.
func capability[C any](ctx context.Context, store state.Store, job string) (C, bool) {
	if own, ok := store.(C); ok {
		return own, true
	}
	inner, ok := state.Unwrap(ctx, store, job).(C)
	return inner, ok
}

// load reads the manifest, and returns the blobs that the store had just before. A job writes its
// head before any blob, so blobs with no head mean that the head was lost.
func (c *Checkpoint) load(ctx context.Context) (blobs []string, err error) {
	if blobs, err = c.store.List(ctx, c.job); err != nil {
		return nil, err
	}
	switch err = c.loadHead(ctx); {
	case errors.Is(err, state.ErrNotFound) && len(blobs) > 0:
		err = retry.Permanent(fmt.Errorf("%w: it has blobs but no manifest; put a backup in its place with `weir copy`", ErrCorrupt))
	case errors.Is(err, state.ErrNotFound):
		c.manifest = Manifest{Identity: RandomID(), Entries: map[string]*Entry{}}
		return blobs, nil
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

// Exists reports whether the store had a head for the checkpoint when it was read.
func (c *Checkpoint) Exists() bool { return c.head != nil }

// Changed reports whether the store has a later head than the one that was read. If so, a blob that
// a reader finds missing may have been freed by the owner, and not lost.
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
	return c.manifest.Clone()
}

// Read calls read with each live frame of a log, in order.
func (c *Checkpoint) Read(ctx context.Context, name string, read func(Frame) error) error {
	return c.readFrames(ctx, c.Log(name), read)
}

// NeedsSnapshot reports whether a log's next change should be a snapshot.
func (c *Checkpoint) NeedsSnapshot(name string, tag int64) bool {
	return c.Log(name).NeedsSnapshot(tag)
}

// Log returns the log of the named entry.
func (c *Checkpoint) Log(name string) Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.manifest.Entries[name].Log
}

// Append changes logs outside any batch.
func (c *Checkpoint) Append(ctx context.Context, changes map[string]Change) error {
	return c.update(ctx, changes, noEdit)
}

// Start records the starting positions of those of a source's partitions that have none.
func (c *Checkpoint) Start(ctx context.Context, source string, starts map[string]Position) error {
	return c.publish(ctx, &state.Swap{}, func(m *Manifest) { AddMissing(m.Entries[source].Positions, starts) })
}

// AddMissing copies from others the partitions that positions lacks.
func AddMissing(positions, others map[string]Position) {
	for partition, position := range others {
		if _, known := positions[partition]; !known {
			positions[partition] = position
		}
	}
}

// Intend records the next batch, and must precede any of its output. The changes append to the
// write-ahead logs of sources that cannot replay.
func (c *Checkpoint) Intend(ctx context.Context, intent Intent, changes map[string]Change) error {
	return c.update(ctx, changes, func(m *Manifest) {
		m.Intent = &intent
		m.Edited = false
	})
}

// Commit publishes the intended batch's positions and state in one swap. Every sink must have taken
// the batch. A shard passes the position in its inbox; a single process passes zero.
func (c *Checkpoint) Commit(ctx context.Context, changes map[string]Change, inbox Position) error {
	return c.update(ctx, changes, func(m *Manifest) {
		for name, e := range m.Entries {
			m.Intent.Inputs[name].Advance(e.Positions)
			e.HasLedger = e.Layout.Kind == Sink
			e.Skips = slices.DeleteFunc(e.Skips, e.Passed)
		}
		m.Last, m.Intent = m.Intent.Stamp, nil
		m.Sharding.Inbox = inbox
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

// update writes the changes' segments, and then publishes them in one swap along with an edit of
// the manifest.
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
		logs[name] = log
		added = append(added, log.since(before)...)
		freed = append(freed, dropped...)
	}
	defer c.recent.trim()
	return c.publish(ctx, &state.Swap{Needs: blobsOf(added), Frees: c.unkept(blobsOf(freed))}, func(m *Manifest) {
		for name, log := range logs {
			m.Entries[name].Log = log
			if changes[name].Positions != nil {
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
	return c.Retry(ctx, attempt)
}
