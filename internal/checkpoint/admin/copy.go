package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/state"
)

// Segments returns each segment of the manifest and of its savepoints, once.
func (j *Job) Segments(ctx context.Context) ([]checkpoint.Segment, error) {
	all := j.manifest.Segments()
	for _, p := range j.manifest.Savepoints {
		saved, err := j.Saved(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("savepoint %q: %w", p.Name, err)
		}
		all = append(all, saved.Segments()...)
	}
	byName := map[string]checkpoint.Segment{}
	for _, s := range all {
		byName[s.Name] = s
	}
	return slices.Collect(maps.Values(byName)), nil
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
	names  map[string]string         // the name of each segment's copy
	sorted map[string]checkpoint.Log // the result of sortedLog, by the text of its argument
}

func newCopier(from *Job, to *part, copied func(bytes int)) *copier {
	return &copier{from: from, to: to, copied: copied, names: map[string]string{}, sorted: map[string]checkpoint.Log{}}
}

func (c *copier) lacks(s checkpoint.Segment) bool { return c.to != c.from.root || inShard(s) }

// entries copies the logs of a manifest, and makes it refer to the copies.
func (c *copier) entries(ctx context.Context, m *checkpoint.Manifest) error {
	for name, e := range m.Entries {
		copyLog := c.log
		if e.Layout.Kind == checkpoint.KeyedWindow && !e.Layout.EventTime && slices.ContainsFunc(e.Log.Segments, inShard) {
			copyLog = c.sortedLog
		}
		if err := copyLog(ctx, &e.Log); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

// log copies a log, holding one segment in memory at a time.
func (c *copier) log(ctx context.Context, log *checkpoint.Log) (err error) {
	for i, s := range log.Segments {
		if !c.lacks(s) {
			continue
		}
		if c.names[s.Name] == "" {
			if c.names[s.Name], err = c.to.CopySegment(ctx, c.from.root.Editor, s); err != nil {
				return err
			}
			c.copied(s.Bytes)
		}
		log.Segments[i].Name = c.names[s.Name]
	}
	return nil
}

// sortedLog copies a log with its frames sorted by tag, holding all of it in memory. A window on
// batch time must be restored oldest pane first, but an assembled log has one shard after another.
func (c *copier) sortedLog(ctx context.Context, log *checkpoint.Log) error {
	key := fmt.Sprint(*log)
	if _, done := c.sorted[key]; !done {
		frames, err := c.from.Frames(ctx, *log)
		if err != nil {
			return err
		}
		slices.SortStableFunc(frames, checkpoint.ByTag)
		if c.sorted[key], err = c.to.WriteLog(ctx, *log, frames); err != nil {
			return err
		}
		c.copied(log.Bytes())
	}
	*log = c.sorted[key]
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
