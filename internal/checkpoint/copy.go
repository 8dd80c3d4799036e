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
// Replace allows the store to have a job of that name.
func (c *Checkpoint) CheckCopy(ctx context.Context, to state.Store, replace bool) error {
	_, err := c.twin(ctx, to, replace)
	return err
}

// twin opens the job in another store, where its manifest may be damaged.
func (c *Checkpoint) twin(ctx context.Context, to state.Store, replace bool) (*Checkpoint, error) {
	twin := newCheckpoint(to, c.job, c.log)
	if err := check(ctx, to); err != nil {
		return nil, err
	}
	err := twin.loadHead(ctx)
	switch {
	case twin.Exists() && !replace:
		return nil, fmt.Errorf("the other store already has a job %q; to lose that for good, add --replace", c.job)
	case twin.Exists(), errors.Is(err, state.ErrNotFound):
		return twin, nil
	}
	return nil, err
}

// Copy writes a stopped job's checkpoint, with its savepoints, to another store.
// It calls copied with the size of each segment. If it is interrupted, no job
// runs from half a copy, and it can be called again.
func (c *Checkpoint) Copy(ctx context.Context, to state.Store, replace bool, copied func(bytes int)) error {
	twin, err := c.twin(ctx, to, replace)
	if err != nil {
		return err
	}
	if err := twin.awaitRest(ctx); err != nil {
		return fmt.Errorf("in the other store, %w", err)
	}
	if err := c.borrow(ctx); err != nil {
		return err
	}
	segments, err := c.Segments(ctx)
	if err != nil {
		return err
	}
	twin.run, twin.kept, twin.manifest = c.run, c.kept, Manifest{}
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
