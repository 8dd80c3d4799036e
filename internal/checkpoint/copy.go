package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/state"
)

// Segments returns each segment of the manifest and of its savepoints, once.
func (j *Job) Segments(ctx context.Context) ([]Segment, error) {
	all := j.whole.segments()
	for _, p := range j.whole.Savepoints {
		saved, err := j.Saved(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("savepoint %q: %w", p.Name, err)
		}
		all = append(all, saved.segments()...)
	}
	byName := map[string]Segment{}
	for _, s := range all {
		byName[s.Name] = s
	}
	return slices.Collect(maps.Values(byName)), nil
}

// CheckCopy returns why the job cannot be copied to a store, if it cannot.
// Replace allows the store to have a job of that name.
func (j *Job) CheckCopy(ctx context.Context, to state.Store, replace bool) error {
	_, err := j.twin(ctx, to, replace)
	return err
}

// twin opens the job in another store, where any part of it may be damaged.
func (j *Job) twin(ctx context.Context, to state.Store, replace bool) (*Job, error) {
	twin, err := openParts(ctx, to, j.root.job, j.count(), j.root.log)
	if err != nil {
		return nil, err
	}
	inUse := func(p *part) bool { return len(p.manifest.Entries)+len(p.manifest.Savepoints) > 0 }
	if !replace && (twin.Exists() || slices.ContainsFunc(twin.shards, inUse)) {
		return nil, fmt.Errorf("the other store already has a job %q; to lose that for good, add --replace", j.root.job)
	}
	return twin, nil
}

// Copy writes a stopped job, with its savepoints, to a root in another store. It
// calls copied with the size of each segment. If it is interrupted, no job runs
// from half a copy, and it can be called again.
func (j *Job) Copy(ctx context.Context, to state.Store, replace bool, copied func(bytes int)) error {
	twin, err := j.twin(ctx, to, replace)
	if err != nil {
		return err
	}
	if err := twin.awaitRest(ctx, append([]*part{twin.root}, twin.shards...)); err != nil {
		return fmt.Errorf("in the other store, %w", err)
	}
	if err := j.borrow(ctx); err != nil {
		return err
	}
	if err := j.checkLevel(); err != nil {
		return err
	}
	twin.root.run = RandomID()
	m, mover := j.forCopy(), newMover(j, twin.root, copied)
	twin.root.manifest = Manifest{Epoch: m.Epoch}
	if err := mover.entries(ctx, &m); err != nil {
		return err
	}
	if m.Savepoints, err = mover.savepoints(ctx); err != nil {
		return err
	}
	return twin.replaceWith(ctx, m)
}

// forCopy starts a generation, since the original's mail may have moved on. The
// ledgers stay: a sink that has moved on too then stops the copy.
func (j *Job) forCopy() Manifest {
	m := j.Manifest()
	if m.Sharding.Count > 0 {
		m.Sharding.Generation, m.Edited = RandomID(), true
	}
	return m
}

// replaceWith makes m the root's manifest, and empties the shards.
func (j *Job) replaceWith(ctx context.Context, m Manifest) error {
	shards := slices.DeleteFunc(slices.Clone(j.shards), func(p *part) bool { return !p.Exists() && p.damage == nil })
	err := each(shards, func(p *part) error { return p.enlist(ctx) })
	if err == nil {
		err = swapEach(ctx, shards, Savepoint{}, func(*part, *Manifest) {})
	}
	if err == nil {
		err = j.root.swap(ctx, Savepoint{}, func(root *Manifest) { *root = m })
	}
	if err != nil {
		return err
	}
	return swapEach(ctx, shards, Savepoint{}, func(p *part, m *Manifest) {
		*m = Manifest{Serial: m.Serial, Entries: map[string]*Entry{}, Sharding: Sharding{IsShard: true, Index: p.shard.Index}}
	})
}
