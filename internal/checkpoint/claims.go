package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/terminal"
)

// Claims are what a job's code expects of its checkpoint.
type Claims struct {
	Layouts map[string]Layout
	// Drop names entries to discard, unless they can be read or migrated.
	Drop       []string
	Migrations []Migration
	Spans      map[string]Span
}

// A Migration rewrites the log of an entry that is stored with old types.
type Migration struct {
	Name       string
	Key, Value codec.Schema // the old types
	// Rewrite returns the frames of the new log, given those of the old.
	Rewrite func(Kind, []Frame) ([]Frame, error)
}

// migration returns the migration that applies to an entry, if one does.
func (c Claims) migration(name string, e *Entry) *Migration {
	layout, old := c.Layouts[name], e.Layout
	for _, m := range c.Migrations {
		if m.Name == name && layout.Kind == old.Kind && layout.Window == old.Window && layout.EventTime == old.EventTime &&
			maps.Equal(m.Key, old.Key) && maps.Equal(m.Value, old.Value) {
			return &m
		}
	}
	return nil
}

// mismatch returns an error if the code can neither read nor migrate an entry.
func (c Claims) mismatch(name string, e *Entry) error {
	layout, claimed := c.Layouts[name]
	switch {
	case !claimed:
		return fmt.Errorf("it is stored as a %s, but nothing in the job has that name", e.Layout.Kind)
	case c.migration(name, e) != nil:
		return nil
	}
	return layout.reads(e)
}

// mayDrop reports whether an entry that the code cannot read may be discarded. A sink stores no
// state, but counts as in use while a batch is unfinished, since under a new name it would be given
// that batch again.
func (m *Manifest) mayDrop(name string, claims Claims) bool {
	e := m.Entries[name]
	_, claimed := claims.Layouts[name]
	_, isRead := m.PendingIntent().Inputs[name]
	inUse := e.Layout.Kind == Source && len(e.Positions) > 0 || len(e.Log.Segments) > 0 || isRead || e.Layout.Kind == Sink && m.Intent != nil
	name = strings.TrimSuffix(name, Waiting)
	alreadyDropped := claimed && slices.Contains(m.Drops, name)
	return slices.Contains(claims.Drop, name) && !alreadyDropped || !claimed && !inUse
}

// checkAlone is Check for a job that is one process.
func (m *Manifest) checkAlone(claims Claims) error {
	return cmp.Or(m.Sharding.checkCount(0), m.Check(claims))
}

// Check returns every reason why the claims do not fit the manifest.
func (m *Manifest) Check(claims Claims) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		problem := claims.mismatch(name, m.Entries[name])
		if problem == nil || m.mayDrop(name, claims) {
			continue
		}
		wayOut := fmt.Sprintf("discard what is stored with job.Drop(%q) or `weir state drop %s`", name, terminal.Quote(name))
		if slices.Contains(claims.Drop, name) {
			wayOut = fmt.Sprintf("run `weir state drop %s`, since a Drop that was already deployed discards only what nothing claims", terminal.Quote(name))
		}
		if m.Entries[name].Layout.Kind == Sink {
			wayOut = fmt.Sprintf("let it go with job.Drop(%q)", name)
		}
		if errors.As(problem, new(changedType)) {
			wayOut = fmt.Sprintf("convert it with job.%s(%q, …), or %s", m.Entries[name].Layout.migrator(), name, wayOut)
		}
		errs = append(errs, fmt.Errorf("%w: %q: %w; undo the change, or %s", ErrIncompatible, name, problem, wayOut))
	}
	return errors.Join(errs...)
}

func (l Layout) migrator() string {
	if l.Key == nil {
		return "MigrateRecords"
	}
	return "Migrate"
}

// started names an empty blob that every job writes. It tells a checkpoint that has lost its head
// from one that never existed.
const started = "started"

// Adopt makes the checkpoint hold exactly the entries that are claimed. It drops, migrates, adjusts
// and adds entries in one commit, so the earlier code can still run if it fails.
func (c *Checkpoint) Adopt(ctx context.Context, claims Claims) error {
	changes := map[string]Change{}
	var dropped []string
	for name, e := range c.Manifest().Entries {
		if problem := claims.mismatch(name, e); problem != nil {
			changes[name] = Change{Rewrite: true}
			dropped = append(dropped, name)
			if slices.Contains(claims.Drop, name) {
				c.log.Warn("dropping what the checkpoint holds", "name", name, "because", problem)
			}
		} else if claims.migration(name, e) != nil || claims.changesSpan(name, e) {
			frames, err := c.rewrite(ctx, name, e, claims)
			if err != nil {
				return fmt.Errorf("migrating %q: %w", name, err)
			}
			changes[name] = Change{Frames: frames, Rewrite: true, Keys: e.Log.Keys}
		}
	}
	if err := c.put(ctx, started, []byte{}); err != nil {
		return err
	}
	return c.update(ctx, changes, func(m *Manifest) { m.adopt(claims, dropped) })
}

// rewrite returns an entry's frames, migrated to the claimed types and adjusted to the claimed
// span.
func (c *Checkpoint) rewrite(ctx context.Context, name string, e *Entry, claims Claims) ([]Frame, error) {
	frames, err := c.Frames(ctx, e.Log)
	if migration := claims.migration(name, e); err == nil && migration != nil {
		frames, err = c.migrate(frames, migration, claims.Layouts[name])
	}
	if err == nil && claims.changesSpan(name, e) {
		frames, err = claims.Spans[name].adjust(frames, e.Span, c.Manifest().Last.Watermark)
	}
	return frames, err
}

func (c *Checkpoint) migrate(frames []Frame, migration *Migration, to Layout) ([]Frame, error) {
	frames, err := migration.Rewrite(to.Kind, frames)
	if err != nil {
		return nil, err
	}
	s := c.Manifest().Sharding
	moved, err := to.filterShare(frames, shard.Shard{Index: s.Index, Count: s.Count})
	if moved > 0 {
		err = errors.New("it changes keys, which would leave them in the wrong shards; run `weir reshard --shards 0`, start the job once as one process, and reshard it again")
	}
	return frames, err
}

func (m *Manifest) adopt(claims Claims, dropped []string) {
	m.Drops = claims.Drop
	for _, name := range dropped {
		m.DropEntry(name)
		delete(m.PendingIntent().Inputs, name)
	}
	for name, layout := range claims.Layouts {
		e := m.EnsureEntry(name, layout)
		e.Layout = layout
		e.Span = claims.span(name)
	}
}
