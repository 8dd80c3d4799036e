package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// Sharding says where a manifest belongs in a job that runs as shards.
//
// Each shard has a checkpoint of its own. The checkpoint under the job's name is the root. No run
// commits to the root: it holds the state that a generation starts from. A shard whose generation
// is not the root's replaces its state with its share of the root's.
type Sharding struct {
	// Count is zero for a job that is one process.
	Count int
	// Generation is random, and changes whenever the root is edited.
	Generation string

	// The remaining fields are set only in a shard's own manifest. Graph is the signature of the
	// code that last ran, and Inbox is where the shard's messages for later batches start.
	IsShard bool
	Index   int
	Graph   string
	Inbox   Position
}

// JobOf reports whether a name has the form of a shard's, and if so returns its job's name.
func JobOf(name string) (job string, isShard bool) {
	job, last, _ := strings.CutLast(name, "/")
	s := shard.Shard{Count: 1}
	_, err := fmt.Sscanf(last, "shard-%d", &s.Index)
	return job, err == nil && s.Name(job) == name
}

// checkCount returns an error unless the root is laid out for count shards.
func (s Sharding) checkCount(count int) error {
	describe := func(count int) string {
		if count == 0 {
			return "one process"
		}
		return fmt.Sprintf("%d shards", count)
	}
	if s.Count == count {
		return nil
	}
	return retry.Permanent(fmt.Errorf("%w: it is laid out for %s, not %s; run it that way, or stop the job and run `weir reshard --shards %d`",
		ErrIncompatible, describe(s.Count), describe(count), count))
}

// OpenRoot returns the root of a job of count shards. The root must have the given identity; if
// that is empty, any root is accepted and a missing one is created. OpenRoot swaps the head, so
// that an offline edit which began before the caller started fails.
func OpenRoot(ctx context.Context, store state.Store, job, identity string, count int, log *slog.Logger) (*Checkpoint, error) {
	root, err := Open(ctx, store, job, log)
	if err != nil {
		return nil, err
	}
	if identity != "" && identity != root.manifest.Identity {
		return nil, retry.Permanent(errors.New("the checkpoint that the job was using is gone, or has been replaced; put a backup in its place, and make the store persist its data"))
	}
	if !root.Exists() {
		root.manifest.Sharding = Sharding{Count: count, Generation: RandomID()}
	}
	if err := root.manifest.Sharding.checkCount(count); err != nil {
		return nil, err
	}
	var swap state.Swap
	if err := root.prepare(&swap, noEdit); err != nil {
		return nil, err
	}
	// A conflict means that another process has changed the head, which serves just as well.
	if err := store.Swap(ctx, job, swap); err != nil && !errors.Is(err, state.ErrConflict) {
		return nil, err
	}
	if err := root.loadHead(ctx); err != nil {
		return nil, err
	}
	return root, root.manifest.Sharding.checkCount(count)
}

// Check returns an error if code with the claims could not run as shard s of the job, or as one
// process if s is zero. The receiver is the root.
func (c *Checkpoint) Check(ctx context.Context, s shard.Shard, claims Claims) error {
	if !c.Exists() {
		return nil
	}
	m := &c.manifest
	if err := m.Sharding.checkCount(s.Count); err != nil {
		return err
	}
	if !s.Alone() {
		own, err := Open(ctx, c.store, s.Name(c.job), c.log)
		if err != nil {
			return err
		}
		if own.manifest.Sharding.Generation == m.Sharding.Generation {
			m = &own.manifest
		}
	}
	return m.Check(claims)
}

// handover is how long a shard's last owner may take to finish its batch.
const handover = 2 * time.Second

// Seize makes this run the owner of a shard's checkpoint. The consumer group has already assigned
// the shard, so Seize waits only briefly for an owner that is still renewing its lease.
func (c *Checkpoint) Seize(ctx context.Context, lease time.Duration) error {
	for deadline := time.Now().Add(handover); ; {
		var blobs []string
		if err := c.retry(ctx, func() (err error) { blobs, err = c.load(ctx); return err }); err != nil {
			return err
		}
		if m := &c.manifest; time.Since(time.Unix(0, m.Swapped)).Abs() < m.Lease/2 && time.Now().Before(deadline) {
			_ = retry.Pause(ctx, briefPoll) // The next load checks ctx.
			continue
		}
		if err := c.takeOver(ctx, lease, blobs, c.retry); !lostRace(err) {
			return err
		}
	}
}

// Enter brings a shard's checkpoint into the root's generation, and records graph as the signature
// of the code that runs it. It fails if the claims do not fit. If the code has changed, it first
// takes a savepoint.
func (c *Checkpoint) Enter(ctx context.Context, job string, s shard.Shard, graph, identity string, claims Claims) error {
	var root *Checkpoint
	err := c.retry(ctx, func() (err error) { root, err = OpenRoot(ctx, c.store, job, identity, s.Count, c.log); return err })
	if err == nil && root.manifest.Sharding.Generation != c.Manifest().Sharding.Generation {
		err = c.takeShare(ctx, root, s)
	}
	if err != nil {
		return err
	}
	m := c.Manifest()
	if err := m.Check(claims); err != nil || m.Sharding.Graph == graph {
		return err
	}
	if err := c.retry(ctx, func() error { return root.checkRedeploy(ctx, graph) }); err != nil {
		return err
	}
	var point Savepoint
	name := fmt.Sprintf("deploy-%d", m.Last.ID) // Every shard picks the same name.
	if m.Sharding.Graph != "" && !m.hasSavepoint(name) {
		point = Savepoint{Name: name, Reason: Automatic, Taken: time.Now().UnixNano()}
	}
	return c.publishEdit(ctx, point, func(m *Manifest) { m.Sharding.Graph = graph })
}

// checkRedeploy refuses new code while the old code has left a batch half done, since the new code
// cannot read the old code's messages. The receiver is the root.
func (c *Checkpoint) checkRedeploy(ctx context.Context, graph string) error {
	var old []Manifest
	for index := range c.manifest.Sharding.Count {
		other := New(c.store, shard.Shard{Index: index, Count: c.manifest.Sharding.Count}.Name(c.job), c.log)
		if err := other.loadHead(ctx); err != nil && !errors.Is(err, state.ErrNotFound) {
			return err
		}
		if s := other.manifest.Sharding; s.Generation == c.manifest.Sharding.Generation && s.Graph != graph {
			old = append(old, other.manifest)
		}
	}
	if !Aligned(old) {
		return retry.Permanent(fmt.Errorf("%w: the pipeline has changed, and the shards stopped in the middle of a batch; "+
			"run the earlier code once more and stop it gracefully, or go back with `weir rewind`", ErrIncompatible))
	}
	return nil
}

// Aligned reports whether shards have all committed the same batch, and none has begun the next.
func Aligned(shards []Manifest) bool {
	return !slices.ContainsFunc(shards, func(m Manifest) bool { return m.Intent != nil || m.Last.ID != shards[0].Last.ID })
}

// Mirror makes a shard's savepoints match those of the first shard, the leader. It can add only
// savepoints of its own last batch. It never removes one of that batch, which may be newer than the
// leader's list.
func (c *Checkpoint) Mirror(ctx context.Context, leader []Savepoint) error {
	own := c.Manifest()
	for _, p := range leader {
		if p.Batch == own.Last.ID && !own.hasSavepoint(p.Name) {
			if err := c.publishEdit(ctx, p, noEdit); err != nil {
				return err
			}
		}
	}
	for _, p := range own.Savepoints {
		if p.Batch < own.Last.ID && !slices.ContainsFunc(leader, func(kept Savepoint) bool { return kept.Name == p.Name }) {
			if err := c.publishEdit(ctx, Savepoint{}, func(m *Manifest) { m.RemoveSavepoint(p.Name) }); err != nil {
				return err
			}
		}
	}
	return nil
}
