// Package checkpoint defines the format of a job's checkpoint and the protocol that commits to it,
// on top of any state.Store. docs/format.md describes the bytes.
//
// The store's head holds the manifest. The manifest refers to segments, which hold the files of the
// operators' trees and are written first, so swapping the head is the only commit point.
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
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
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
	// Rewriting is told now and then how many of an entry's rows have been rewritten.
	Rewriting func(rows, total int)
	// Retry repeats a call to the store until it succeeds. It may be replaced before Acquire.
	Retry func(ctx context.Context, attempt func() error) error

	store state.Store
	job   string
	log   *slog.Logger
	owner bool // whether this run has taken the checkpoint over

	// writing is held from the time segments are written until they are published.
	writing  *semaphore.Weighted
	run      string // this run's random id, which is part of its segments' names
	segments *segment.Store
	local    Local

	// swapping is held during a swap. Renewing the lease takes only this, so no upload delays it.
	swapping *semaphore.Weighted
	head     []byte // the encoded manifest, as the store has it
	broken   error  // the error of a swap that was refused, or whose outcome is unknown

	// mu guards the fields below. A change to the manifest holds swapping as well.
	mu       sync.Mutex
	manifest Manifest
	swapped  time.Time
	kept     map[string]segmentSet // those of each savepoint, by the name of its own
	trees    map[string]*lsm.Tree  // those that are open, by the name of their entry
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
	c := &Checkpoint{
		SinkIsBehind: func(context.Context) (bool, error) { return false, nil },
		Rewriting:    func(int, int) {},
		Retry: func(ctx context.Context, attempt func() error) error {
			return retry.Do(ctx, log, "checkpoint", attempt)
		},
		store: store, job: job, log: log,
		writing: semaphore.NewWeighted(1), swapping: semaphore.NewWeighted(1), kept: map[string]segmentSet{},
		trees: map[string]*lsm.Tree{}, local: defaultLocal(),
	}
	c.segments = segment.NewStore(segment.Config{Remote: store, Job: job, Retry: c.retry, Explain: c.explainLoss, Log: log}, c.local.Cache)
	return c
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

// Append changes entries outside any batch.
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

// update stores what is new in the trees of some entries, and then publishes that in one swap along
// with an edit of the manifest.
func (c *Checkpoint) update(ctx context.Context, changes map[string]Change, edit func(*Manifest)) error {
	if len(changes) == 0 {
		return c.publish(ctx, &state.Swap{}, edit)
	}
	if c.writing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.writing.Release(1)
	contents, err := c.flush(ctx, changes)
	if err != nil {
		return err
	}
	var swap state.Swap
	return c.publish(ctx, &swap, func(m *Manifest) {
		before := segmentSet(m.Segments())
		for name, change := range changes {
			change.applyTo(m.Entries[name], contents[name])
		}
		edit(m)
		after := segmentSet(m.Segments())
		swap.Needs, swap.Frees = after.without(before).blobs(), c.takeUnused(after).blobs()
	})
}

func (c *Checkpoint) retry(ctx context.Context, attempt func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.Retry(ctx, attempt)
}
