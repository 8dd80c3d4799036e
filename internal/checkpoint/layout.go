package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/window"
)

// ErrIncompatible means that the job's code cannot take the checkpoint over.
var ErrIncompatible = errors.New("the checkpoint does not fit the job")

// A Kind says how the frames of a log are to be read.
type Kind string

// These are the kinds of entry.
const (
	Source       Kind = "source"
	Sink         Kind = "transactional sink"
	KeyedState   Kind = "keyed state"
	KeyedWindow  Kind = "keyed window"
	RecordWindow Kind = "record window"
	EventClock   Kind = "event-time clock"
)

// Waiting is the suffix of the name under which an operator keeps the records that wait for the
// watermark.
const Waiting = " (waiting)"

// A Layout is the shape of what an operator stores.
type Layout struct {
	Kind       Kind
	Key, Value codec.Schema
	// Window describes the window, if there is one.
	Window string
	// EventTime is set if its times are those of records, not of batches.
	EventTime bool
}

// every separates the length from the slide in [Layout.Window].
const every = " every "

// Windows parses l.Window, and reports whether it gives a positive length and slide.
func (l Layout) Windows() (_ grid.Windows, ok bool) {
	first, second, _ := strings.Cut(l.Window, every)
	length, _ := time.ParseDuration(first)
	slide, _ := time.ParseDuration(second)
	return grid.Windows{Spec: window.Sliding(length, slide)}, min(length, slide) > 0
}

// A changedType is a difference between layouts that a migration can resolve.
type changedType struct{ error }

// reads returns nil if code with layout l can take over e.
func (l Layout) reads(e *Entry) error {
	stored := e.Layout
	switch {
	case l.Kind != stored.Kind:
		return fmt.Errorf("it is stored as a %s, but is now a %s", stored.Kind, l.Kind)
	case l.Kind == Source && len(e.Log.Segments) == 0:
		return nil // Positions do not depend on the record type.
	case l.EventTime != stored.EventTime:
		return errors.New("it has changed between batch time and event time")
	case l.Window != stored.Window:
		return fmt.Errorf("its window was %s, but is now %s", stored.Window, l.Window)
	}
	if err := l.Key.Reads(stored.Key); err != nil {
		return changedType{fmt.Errorf("in its key, %w", err)}
	}
	if !maps.Equal(l.Key, stored.Key) {
		return changedType{errors.New("its key has gained a field")}
	}
	if err := l.Value.Reads(stored.Value); err != nil {
		return changedType{fmt.Errorf("in its value, %w", err)}
	}
	return nil
}
