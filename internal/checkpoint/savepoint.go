package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/state"
)

// A Savepoint is a manifest that is kept, and keeps the blobs it refers to.
type Savepoint struct {
	Name   string
	Reason Reason
	// Taken is by the wall clock, in nanoseconds since the Unix epoch.
	Taken int64
	// Batch is the last batch that it holds.
	Batch    int64
	Manifest Segment
}

// A Reason says why a savepoint was taken, and so how long it is kept.
type Reason string

// The reasons.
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

func (m *Manifest) savepoints(reason Reason) []Savepoint {
	return slices.DeleteFunc(slices.Clone(m.Savepoints), func(p Savepoint) bool { return p.Reason != reason })
}

func (m *Manifest) forget(name string) {
	m.Savepoints = slices.DeleteFunc(m.Savepoints, func(p Savepoint) bool { return p.Name == name })
	m.Abandoned = slices.DeleteFunc(m.Abandoned, func(other string) bool { return other == name })
}

// nameFor returns a name that no savepoint has, such as auto-20260308-173005.
func (m *Manifest) nameFor(prefix string, now time.Time) string {
	stem := prefix + now.UTC().Format("-20060102-150405")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if _, taken := m.Savepoint(name); !taken {
			return name
		}
	}
}

// Saved returns the manifest that a savepoint keeps.
func (c *Checkpoint) Saved(ctx context.Context, p Savepoint) (Manifest, error) {
	frames, err := c.readSegment(ctx, p.Manifest)
	if err != nil {
		return Manifest{}, err
	}
	if len(frames) != 1 {
		return Manifest{}, corrupt("savepoint %q has %d manifests", p.Name, len(frames))
	}
	return decodeManifest(frames[0].Data)
}

// learnSavepoints finds out which blobs the savepoints keep. A damaged one is
// no reason to stop a job.
func (c *Checkpoint) learnSavepoints(ctx context.Context) error {
	for _, p := range c.manifest.Savepoints {
		saved, err := c.Saved(ctx, p)
		if errors.Is(err, ErrCorrupt) {
			c.log.Warn("a savepoint is damaged; remove it with `weir savepoint delete`", "savepoint", p.Name)
		} else if err != nil {
			return err
		}
		c.kept[p.Manifest.Name] = saved.blobs()
	}
	return nil
}

// writeSaved stores the manifest of a savepoint that is not yet published.
func (c *Checkpoint) writeSaved(ctx context.Context, saved Manifest) (Segment, error) {
	saved.Savepoints = nil
	data, err := saved.encode()
	if err != nil {
		return Segment{}, err
	}
	segment, err := c.writeSegment(ctx, []Frame{{Forever, data}}, 0)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept[segment.Name] = saved.blobs()
	return *segment, err
}

// keep publishes a savepoint of the manifest as it is, along with an edit.
func (c *Checkpoint) keep(ctx context.Context, name string, reason Reason, now time.Time, edit func(*Manifest), frees ...string) error {
	if c.writing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.writing.Release(1)
	saved := c.Manifest()
	segment, err := c.writeSaved(ctx, saved)
	if err != nil {
		return err
	}
	return c.publishAny(ctx, func(m *Manifest) {
		m.Savepoints = append(m.Savepoints, Savepoint{name, reason, now.UnixNano(), saved.Last.ID, segment})
		edit(m)
	}, frees)
}

// rearrange publishes an edit that may change which blobs are held in any way.
func (c *Checkpoint) rearrange(ctx context.Context, edit func(*Manifest), frees ...string) error {
	if c.writing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.writing.Release(1)
	return c.publishAny(ctx, edit, frees)
}

func (c *Checkpoint) publishAny(ctx context.Context, edit func(*Manifest), frees []string) error {
	var swap state.Swap
	return c.publish(ctx, &swap, func(m *Manifest) {
		before := c.held()
		edit(m)
		after := c.held()
		swap.Needs, swap.Frees = difference(after, before), append(difference(before, after), frees...)
		maps.DeleteFunc(c.kept, func(segment string, _ map[string]bool) bool {
			return !slices.ContainsFunc(m.Savepoints, func(p Savepoint) bool { return p.Manifest.Name == segment })
		})
	})
}

// held returns the blobs of the manifest and of its savepoints.
func (c *Checkpoint) held() map[string]bool {
	names := c.manifest.blobs()
	for _, p := range c.manifest.Savepoints {
		maps.Copy(names, c.kept[p.Manifest.Name])
	}
	return names
}

// unkept returns those of names that no savepoint keeps.
func (c *Checkpoint) unkept(names []string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kept := range c.kept {
		names = slices.DeleteFunc(names, func(name string) bool { return kept[name] })
	}
	return names
}

func difference(a, b map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return b[name] })
}
