package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

// A Savepoint is an earlier manifest that is kept. The blobs that it refers to are kept with it.
type Savepoint struct {
	Name   string
	Reason Reason
	// Taken is the wall-clock time, in nanoseconds since the Unix epoch.
	Taken int64
	// Batch is the last batch that it holds.
	Batch    int64
	Manifest segment.Ref
}

// A Reason says why a savepoint was taken, and so how long it is kept.
type Reason string

// These are the reasons for a savepoint.
const (
	Automatic Reason = "automatic" // thinned out by the job
	Undo      Reason = "undo"      // taken before an edit; the latest few are kept
	Manual    Reason = "manual"    // kept until it is deleted
)

// Savepoint returns the savepoint with a name, if there is one.
func (m *Manifest) Savepoint(name string) (Savepoint, bool) {
	if i := slices.IndexFunc(m.Savepoints, func(p Savepoint) bool { return p.Name == name }); i >= 0 {
		return m.Savepoints[i], true
	}
	return Savepoint{}, false
}

// SavepointsFor returns the savepoints that were taken for a reason, oldest first.
func (m *Manifest) SavepointsFor(reason Reason) []Savepoint {
	return slices.DeleteFunc(slices.Clone(m.Savepoints), func(p Savepoint) bool { return p.Reason != reason })
}

// RemoveSavepoint removes the savepoint with a name, if there is one.
func (m *Manifest) RemoveSavepoint(name string) {
	m.Savepoints = slices.DeleteFunc(m.Savepoints, func(p Savepoint) bool { return p.Name == name })
	m.Abandoned = slices.DeleteFunc(m.Abandoned, func(other string) bool { return other == name })
}

// NewSavepointName returns a name that no savepoint has, such as auto-20260308-173005.
func (m *Manifest) NewSavepointName(prefix string, now time.Time) string {
	stem := prefix + now.UTC().Format("-20060102-150405")
	name := stem
	for n := 2; m.hasSavepoint(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

func (m *Manifest) hasSavepoint(name string) bool {
	_, found := m.Savepoint(name)
	return found
}

// Savepoints returns the savepoints, oldest first.
func (c *Checkpoint) Savepoints() []Savepoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.manifest.Savepoints)
}

// Saved returns the manifest that a savepoint keeps.
func (c *Checkpoint) Saved(ctx context.Context, p Savepoint) (Manifest, error) {
	data, err := c.segments.Download(ctx, p.Manifest)
	if err != nil {
		return Manifest{}, err
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		data = onlyFrame(data)
	}
	return decodeManifest(data)
}

// loadSavepoints finds out which blobs the savepoints keep. A damaged savepoint is only logged,
// since the job can run without it.
func (c *Checkpoint) loadSavepoints(ctx context.Context) error {
	for _, p := range c.manifest.Savepoints {
		saved, err := c.Saved(ctx, p)
		if errors.Is(err, ErrCorrupt) {
			c.log.Warn("a savepoint is damaged; remove it with `weir savepoint delete`", "savepoint", p.Name)
		} else if err != nil {
			return err
		}
		c.kept[p.Manifest.Name] = saved.Segments()
	}
	return nil
}

// WriteSavepoint stores the manifest of a savepoint that is not yet published.
func (c *Checkpoint) WriteSavepoint(ctx context.Context, saved Manifest) (segment.Ref, error) {
	saved.Savepoints = nil
	data, err := saved.encode()
	if err != nil {
		return segment.Ref{}, err
	}
	ref, err := c.segments.Upload(ctx, data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept[ref.Name] = saved.Segments()
	return ref, err
}

// publishEdit publishes an edit that may add or remove any segments and savepoints. It frees the
// blobs that nothing refers to afterwards, and those in frees. If point has a name, the same swap
// keeps the manifest from before the edit as that savepoint, whose Batch and Manifest are filled in
// here.
func (c *Checkpoint) publishEdit(ctx context.Context, point Savepoint, edit func(*Manifest), frees ...string) (err error) {
	if c.writing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.writing.Release(1)
	var added []Savepoint
	if point.Name != "" {
		saved := c.Manifest()
		point.Batch = saved.Last.ID
		if point.Manifest, err = c.WriteSavepoint(ctx, saved); err != nil {
			return err
		}
		added = append(added, point)
	}
	var swap state.Swap
	return c.publish(ctx, &swap, func(m *Manifest) {
		before := c.held()
		m.Savepoints = append(m.Savepoints, added...)
		edit(m)
		maps.DeleteFunc(c.kept, func(name string, _ segmentSet) bool {
			return !slices.ContainsFunc(m.Savepoints, func(p Savepoint) bool { return p.Manifest.Name == name })
		})
		after := c.held()
		dropped := before.without(after)
		maps.DeleteFunc(dropped, func(name string, _ segment.Ref) bool { return c.segments.IsOpen(name) }) // Those are freed once unused.
		maps.Copy(dropped, c.takeUnused(m.Segments()))
		swap.Needs, swap.Frees = after.without(before).blobs(), append(dropped.blobs(), frees...)
	})
}
