package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// Sharding is a manifest's place in a job that runs as shards.
//
// Each shard has a checkpoint of its own. The one under the job's name is the
// root, which no run commits to: it holds the state that a generation starts
// from. A shard that finds itself in another generation takes its share of that.
type Sharding struct {
	// Count is zero for a job that is one process.
	Count int
	// Generation is random, and changes whenever the root is edited.
	Generation string

	// The rest is set only in a shard's own manifest. Graph is the signature of
	// the code that last ran, and Inbox is where its mail for later batches starts.
	IsShard bool
	Index   int
	Graph   string
	Inbox   Position
}

// fits returns why a root cannot be run as a number of shards, or nil.
func (s Sharding) fits(count int) error {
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

// OpenRoot returns the root of a job of count shards, which must have an identity.
// If that is empty it may be any, or a new one. It swaps the head, so an edit that
// began before the caller started fails.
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
	if err := root.manifest.Sharding.fits(count); err != nil {
		return nil, err
	}
	var swap state.Swap
	if err := root.prepare(&swap, func(*Manifest) {}); err != nil {
		return nil, err
	}
	if err := store.Swap(ctx, job, swap); err != nil && !errors.Is(err, state.ErrConflict) { // another's swap does as well
		return nil, err
	}
	if err := root.loadHead(ctx); err != nil {
		return nil, err
	}
	return root, root.manifest.Sharding.fits(count)
}

// New returns a shard's checkpoint, for Seize to read.
func New(store state.Store, name string, log *slog.Logger) *Checkpoint {
	return newCheckpoint(store, name, log)
}

// Check returns why code could not run as a shard of the job, or as all of it.
func (c *Checkpoint) Check(ctx context.Context, s shard.Shard, claims Claims) error {
	if !c.Exists() {
		return nil
	}
	m := &c.manifest
	if err := m.Sharding.fits(s.Count); err != nil {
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

// Seize makes this run the owner of a shard's checkpoint. Kafka has decided
// that, so it waits only a moment for an owner that is still renewing its lease.
func (c *Checkpoint) Seize(ctx context.Context, lease time.Duration) error {
	for deadline := time.Now().Add(handover); ; {
		var blobs []string
		if err := c.retry(ctx, func() (err error) { blobs, err = c.load(ctx); return err }); err != nil {
			return err
		}
		if m := &c.manifest; time.Since(time.Unix(0, m.Swapped)).Abs() < m.Lease/2 && time.Now().Before(deadline) {
			_ = retry.Pause(ctx, standbyPoll) // the next load sees to ctx
			continue
		}
		if err := c.takeOver(ctx, lease, blobs, c.retry); !lostRace(err) {
			return err
		}
	}
}

// Enter gets a shard's checkpoint ready for code with a signature, unless the
// claims do not fit.
func (c *Checkpoint) Enter(ctx context.Context, job string, s shard.Shard, graph, identity string, claims Claims) error {
	var root *Checkpoint
	err := c.retry(ctx, func() (err error) { root, err = OpenRoot(ctx, c.store, job, identity, s.Count, c.log); return err })
	if err == nil && root.manifest.Sharding.Generation != c.Manifest().Sharding.Generation {
		err = c.seed(ctx, root, s)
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
	sign := func(m *Manifest) { m.Sharding.Graph = graph }
	name := fmt.Sprintf("deploy-%d", m.Last.ID) // every shard picks the same
	if _, kept := m.Savepoint(name); kept || m.Sharding.Graph == "" {
		return c.rearrange(ctx, sign)
	}
	return c.keep(ctx, name, Automatic, time.Now(), sign)
}

// checkRedeploy refuses new code while the old has a batch half done, since the
// new cannot read the old's mail.
func (c *Checkpoint) checkRedeploy(ctx context.Context, graph string) error {
	var old []Manifest
	for index := range c.manifest.Sharding.Count {
		other := newCheckpoint(c.store, shard.Shard{Index: index, Count: c.manifest.Sharding.Count}.Name(c.job), c.log)
		if err := other.loadHead(ctx); err != nil && !errors.Is(err, state.ErrNotFound) {
			return err
		}
		if s := other.manifest.Sharding; s.Generation == c.manifest.Sharding.Generation && s.Graph != graph {
			old = append(old, other.manifest)
		}
	}
	if !Level(old) {
		return retry.Permanent(fmt.Errorf("%w: the pipeline has changed, and the shards stopped in the middle of a batch; "+
			"run the earlier code once more and stop it gracefully, or go back with `weir rewind`", ErrIncompatible))
	}
	return nil
}

// Level reports whether shards are all between the same two batches.
func Level(shards []Manifest) bool {
	return !slices.ContainsFunc(shards, func(m Manifest) bool { return m.Intent != nil || m.Last.ID != shards[0].Last.ID })
}

// Mirror makes a shard's savepoints those of the first shard. It can take only
// those of its last batch, and spares those, which may be newer than the list.
func (c *Checkpoint) Mirror(ctx context.Context, leader []Savepoint) error {
	own := c.Manifest()
	for _, p := range leader {
		if _, kept := own.Savepoint(p.Name); !kept && p.Batch == own.Last.ID {
			if err := c.keep(ctx, p.Name, p.Reason, time.Unix(0, p.Taken), func(*Manifest) {}); err != nil {
				return err
			}
		}
	}
	for _, p := range own.Savepoints {
		if p.Batch < own.Last.ID && !slices.ContainsFunc(leader, func(kept Savepoint) bool { return kept.Name == p.Name }) {
			if err := c.rearrange(ctx, func(m *Manifest) { m.forget(p.Name) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// Savepoints returns the savepoints, oldest first.
func (c *Checkpoint) Savepoints() []Savepoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.manifest.Savepoints)
}
