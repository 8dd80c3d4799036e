package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/state"
)

// Segments returns each segment of the manifest and of its savepoints, once.
func (c *Checkpoint) Segments(ctx context.Context) ([]Segment, error) {
	all := c.manifest.segments()
	for _, p := range c.manifest.Savepoints {
		saved, err := c.Saved(ctx, p)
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

// CheckCopy returns why the checkpoint cannot be copied to a store, if it cannot.
func (c *Checkpoint) CheckCopy(ctx context.Context, to state.Store) error {
	if err := check(ctx, to); err != nil {
		return err
	}
	_, err := to.Head(ctx, c.job)
	switch {
	case err == nil:
		return fmt.Errorf("the other store already has a job %q; copy to another, or delete that job there", c.job)
	case errors.Is(err, state.ErrNotFound):
		return nil
	}
	return err
}

// Copy writes a stopped job's checkpoint, with its savepoints, to a store that
// has none of that name. It calls copied with the size of each segment. If it is
// interrupted, a job refuses what it leaves, and it can be called again.
func (c *Checkpoint) Copy(ctx context.Context, to state.Store, copied func(bytes int)) error {
	if err := c.CheckCopy(ctx, to); err != nil {
		return err
	}
	if err := c.borrow(ctx); err != nil {
		return err
	}
	segments, err := c.Segments(ctx)
	if err != nil {
		return err
	}
	twin := newCheckpoint(to, c.job, c.log)
	twin.run, twin.kept = c.run, c.kept
	for _, s := range segments {
		data, err := c.readWhole(ctx, s)
		if err == nil {
			err = s.eachBlob(data, func(name string, part []byte) error { return twin.put(ctx, name, part) })
		}
		if err != nil {
			return err
		}
		copied(s.Bytes)
	}
	return overtaken(twin.rearrange(ctx, func(m *Manifest) {
		*m = c.Manifest()
		twin.sign(m)
	}))
}
