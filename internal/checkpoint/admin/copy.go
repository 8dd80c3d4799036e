package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

// Segments returns the segments of the manifest and of its savepoints, by name.
func (j *Job) Segments(ctx context.Context) (map[string]segment.Ref, error) {
	all := j.manifest.Segments()
	for _, p := range j.manifest.Savepoints {
		saved, err := j.Saved(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("savepoint %q: %w", p.Name, err)
		}
		maps.Copy(all, saved.Segments())
	}
	return all, nil
}

// CheckCopy returns an error if the job cannot be copied to a store. Unless replace is set, the
// store must not have a job of the same name.
func (j *Job) CheckCopy(ctx context.Context, to state.Store, replace bool) error {
	_, err := j.openTarget(ctx, to, replace)
	return err
}

// openTarget opens the job of the same name in another store, where any part may be damaged.
func (j *Job) openTarget(ctx context.Context, to state.Store, replace bool) (*Job, error) {
	target, err := openParts(ctx, to, j.name, j.count(), j.log)
	if err != nil {
		return nil, err
	}
	inUse := func(p *part) bool { return len(p.View().Entries)+len(p.View().Savepoints) > 0 }
	if !replace && (target.Exists() || slices.ContainsFunc(target.shards, inUse)) {
		return nil, fmt.Errorf("the other store already has a job %q; to lose that for good, add --replace", j.name)
	}
	return target, nil
}

// Copy writes a stopped job, with its savepoints, to a root in another store. It calls copied with
// the size of each segment. If it is interrupted, no job can run from the partial copy, and Copy
// can be called again.
func (j *Job) Copy(ctx context.Context, to state.Store, replace bool, copied func(bytes int)) error {
	target, err := j.openTarget(ctx, to, replace)
	if err != nil {
		return err
	}
	if err := j.checkStopped(ctx, target.rootAnd(target.shards)); err != nil {
		return fmt.Errorf("in the other store, %w", err)
	}
	if err := j.beginChange(ctx); err != nil {
		return err
	}
	if err := j.checkAligned(); err != nil {
		return err
	}
	m := j.manifestForCopy()
	target.root.BeginReplacement(m.Epoch)
	c := newCopier(j, target.root, copied)
	if err := c.entries(ctx, &m); err != nil {
		return err
	}
	if m.Savepoints, err = c.savepoints(ctx); err != nil {
		return err
	}
	return target.replaceWith(ctx, m)
}

// manifestForCopy gives a sharded job's copy a new generation, since the original may go on to send
// more messages. The ledgers are not reset, so a sink that is ahead of the copy stops it.
func (j *Job) manifestForCopy() checkpoint.Manifest {
	m := j.Manifest()
	if m.Sharding.Count > 0 {
		m.Sharding.Generation = checkpoint.RandomID()
		m.Edited = true
	}
	return m
}

// replaceWith makes m the root's manifest, and empties the shards.
func (j *Job) replaceWith(ctx context.Context, m checkpoint.Manifest) error {
	shards := slices.DeleteFunc(slices.Clone(j.shards), func(p *part) bool { return !p.Exists() && p.Damage == nil })
	err := each(shards, func(p *part) error { return p.Begin(ctx) })
	if err == nil {
		err = fence(ctx, shards, noSavepoint)
	}
	if err == nil {
		err = j.root.swap(ctx, noSavepoint, func(root *checkpoint.Manifest) { *root = m })
	}
	if err != nil {
		return err
	}
	return swapEach(ctx, shards, noSavepoint, func(p *part, m *checkpoint.Manifest) {
		*m = checkpoint.Manifest{Serial: m.Serial}
		p.retire(m)
	})
}

// A copier gives a root the segments that it lacks. The root is the job's own, or one in another
// store. Each segment is copied once, so savepoints go on sharing them.
type copier struct {
	from   *Job
	to     *part
	copied func(bytes int)
	copies map[string]segment.Ref // by the name of the original
}

func newCopier(from *Job, to *part, copied func(bytes int)) *copier {
	return &copier{from: from, to: to, copied: copied, copies: map[string]segment.Ref{}}
}

func (c *copier) lacks(ref segment.Ref) bool { return c.to != c.from.root || inShard(ref) }

// entries copies the segments of a manifest's entries, and makes it refer to the copies.
func (c *copier) entries(ctx context.Context, m *checkpoint.Manifest) error {
	for name, e := range m.Entries {
		for ref := range e.Segments {
			if err := c.segment(ctx, ref); err != nil {
				return fmt.Errorf("%q: %w", name, err)
			}
		}
	}
	return nil
}

func (c *copier) segment(ctx context.Context, ref *segment.Ref) (err error) {
	if !c.lacks(*ref) {
		return nil
	}
	if _, done := c.copies[ref.Name]; !done {
		if c.copies[ref.Name], err = c.to.CopySegment(ctx, c.from.root.Editor, *ref); err != nil {
			return err
		}
		c.copied(ref.Bytes)
	}
	*ref = c.copies[ref.Name]
	return nil
}

// savepoints copies the job's savepoints that the root lacks. The caller must publish them.
func (c *copier) savepoints(ctx context.Context) (copies []checkpoint.Savepoint, _ error) {
	for _, p := range c.from.manifest.Savepoints {
		if !c.lacks(p.Manifest) {
			continue
		}
		saved, err := c.from.Saved(ctx, p)
		if err == nil {
			err = c.entries(ctx, &saved)
		}
		if err == nil {
			p.Manifest, err = c.to.WriteSavepoint(ctx, saved)
		}
		if err != nil {
			return nil, fmt.Errorf("savepoint %q, which `weir savepoint delete` removes: %w", p.Name, err)
		}
		copies = append(copies, p)
	}
	return copies, nil
}
