package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/terminal"
)

// Claims are what a job's code expects of its checkpoint.
type Claims struct {
	Layouts map[string]Layout
	// Drop names entries to discard, unless they can be read or migrated.
	Drop       []string
	Migrations []Migration
	// Guard, unless it is nil, runs each migration, and turns a crash of the user's function into an error.
	Guard func(migrate func() error) error
	// Spans are those of the joins, and the gaps of the session windows.
	Spans map[string]time.Duration
	// Upgrades are for operators whose entries had another layout in format version 1.
	Upgrades map[string]Upgrade
	// Rekeys encode each key again. One is used if the tags of a key's type have changed.
	Rekeys map[string]Rewrite
}

// A Migration rewrites an entry that is stored with old types.
type Migration struct {
	Name       string
	Key, Value codec.Schema // the old types
	Rewrite    Rewrite
}

// An Upgrade rewrites an entry that code with the layout From could have taken over.
type Upgrade struct {
	From    Layout
	Rewrite Rewrite
}

// upgrade returns the upgrade for an entry of its kind, if there is one.
func (c Claims) upgrade(name string, e *Entry) (Upgrade, bool) {
	u, ok := c.Upgrades[name]
	return u, ok && u.From.Kind == e.Layout.Kind && e.Layout.KeyTags == unknownTags
}

func (c Claims) guard(migrate func() error) error {
	if c.Guard == nil {
		return migrate()
	}
	return c.Guard(migrate)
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
	if u, ok := c.upgrade(name, e); ok {
		layout = u.From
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
	inUse := e.Layout.Kind == Source && len(e.Positions) > 0 || e.HasRows() || isRead || e.Layout.Kind == Sink && m.Intent != nil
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
		if _, old := claims.upgrade(name, m.Entries[name]); old && errors.As(problem, new(changedType)) {
			wayOut = fmt.Sprintf("run the earlier types once on this version of Weir and then convert them with job.Migrate(%q, …), or %s", name, wayOut)
		} else if errors.As(problem, new(changedType)) {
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

// CheckSpans refuses a changed span, and is for a job that has a batch to repeat. With a new span
// the repeat would end different sessions and values. A sink that already has the batch ignores the
// repeat, so those results would be lost or doubled.
func (m *Manifest) CheckSpans(claims Claims) error {
	for _, name := range slices.Sorted(maps.Keys(claims.Spans)) {
		e, span := m.Entries[name], claims.Spans[name]
		if e != nil && e.Span != nil && *e.Span != span && claims.mismatch(name, e) == nil {
			return fmt.Errorf("%w: %q has changed its span or gap from %v to %v, and a batch is unfinished", ErrIncompatible, name, *e.Span, span)
		}
	}
	return nil
}
