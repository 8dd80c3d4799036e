package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/state/codec"
)

// ErrIncompatible marks a checkpoint that the job's code cannot take over.
var ErrIncompatible = errors.New("the checkpoint does not fit the job")

// A Kind says how the frames of a log are to be read.
type Kind string

// The kinds of entry.
const (
	Source       Kind = "source"
	KeyedState   Kind = "keyed state"
	KeyedWindow  Kind = "keyed window"
	RecordWindow Kind = "record window"
)

// A Layout is the shape of what an operator stores.
type Layout struct {
	Kind       Kind
	Key, Value codec.Schema
	// Window describes the window, if there is one.
	Window string
}

// reads returns nil if code with layout l can take over e.
func (l Layout) reads(e *Entry) error {
	stored := e.Layout
	switch {
	case l.Kind != stored.Kind:
		return fmt.Errorf("it is stored as a %s, but is now a %s", stored.Kind, l.Kind)
	case l.Kind == Source && len(e.Log.Segments) == 0:
		return nil // positions outlive any record type
	case l.Window != stored.Window:
		return fmt.Errorf("its window was %s, but is now %s", stored.Window, l.Window)
	}
	if err := l.Key.Reads(stored.Key); err != nil {
		return fmt.Errorf("in its key, %w", err)
	}
	if !maps.Equal(l.Key, stored.Key) {
		return errors.New("its key has gained a field")
	}
	if err := l.Value.Reads(stored.Value); err != nil {
		return fmt.Errorf("in its value, %w", err)
	}
	return nil
}

// Claims are what a job's code expects of its checkpoint.
type Claims struct {
	Layouts map[string]Layout
	// Drop names entries to discard, unless Layouts can read them.
	Drop []string
}

// discards reports whether the claims give up the stored entry.
func (c Claims) discards(name string, e *Entry) bool {
	layout, claimed := c.Layouts[name]
	unused := len(e.Positions) == 0 && len(e.Log.Segments) == 0
	return (!claimed || layout.reads(e) != nil) && (slices.Contains(c.Drop, name) || !claimed && unused)
}

// Check returns every reason why the claims do not fit the manifest.
func (m *Manifest) Check(claims Claims) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		e := m.Entries[name]
		if claims.discards(name, e) {
			continue
		}
		problem := fmt.Errorf("it is stored as a %s, but nothing in the job has that name", e.Layout.Kind)
		if layout, claimed := claims.Layouts[name]; claimed {
			problem = layout.reads(e)
		}
		if problem != nil {
			errs = append(errs, fmt.Errorf("%w: %q: %w; undo the change, use another job name, or discard what is stored with job.Drop(%[2]q)",
				ErrIncompatible, name, problem))
		}
	}
	return errors.Join(errs...)
}

// adopt makes the manifest hold just the claimed entries.
func (m *Manifest) adopt(claims Claims) {
	for name, e := range m.Entries {
		if claims.discards(name, e) {
			delete(m.Entries, name)
			if m.Intent != nil {
				delete(m.Intent.Inputs, name)
			}
		}
	}
	for name, layout := range claims.Layouts {
		if m.Entries[name] == nil {
			m.Entries[name] = &Entry{Positions: map[string]Position{}}
		}
		m.Entries[name].Layout = layout
	}
}
